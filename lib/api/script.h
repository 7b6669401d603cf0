/* Operations with numbers in the place of their tensors, so that a routine can build them again on other values. */
#ifndef GTAPE_API_SCRIPT_H
#define GTAPE_API_SCRIPT_H

#include "api/operation.h"

enum { UNNUMBERED = -1 };

/* Numbers tensors in the order in which they are met, and notes each number in a routine's key. */
typedef struct Scribe {
    Routine *routine;
    HashMap numbers;
    Handles tensors;
} Scribe;

typedef struct ScriptLine {
    const Routine *routine;
    int input_count;
    const int *x;
    const int *y; /* UNNUMBERED for an output that nothing reads */
} ScriptLine;

typedef VECTOR(ScriptLine) ScriptLines;

/* A number for each tensor, in the routine's arena. NULL stays UNNUMBERED. */
const int *scribe_number(Scribe *scribe, gtape_tensor *const *tensors, int count);

/* The same, but a tensor that has no number gets none. */
const int *scribe_recall(Scribe *scribe, gtape_tensor *const *tensors, int count);

bool scribe_knows(const Scribe *scribe, const gtape_tensor *tensor);

/* Operations are transcribed from the last to the first, so that it is known which outputs are read. */
ScriptLine scribe_line(Scribe *scribe, const Operation *operation);

/* For each number, whether one of the lines makes it. */
bool *made_by_lines(Arena *arena, const ScriptLines *lines, int number_count);

/* Builds a line on `values`, which is indexed by number and gives `use` its inputs. Returns the outputs. */
Value *line_build(const ScriptLine *line, Use use, const Value *values);

#endif
