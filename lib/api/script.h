/* A script is a list of operations with numbers in place of their tensors, so that a routine can build them again on
 * other values. */
#ifndef GTAPE_API_SCRIPT_H
#define GTAPE_API_SCRIPT_H

#include "api/operation.h"

enum { UNNUMBERED = -1 };

/* It numbers tensors in the order in which they are met, and adds each number to a routine's key. */
typedef struct ScriptWriter {
    Routine *routine;
    HashMap numbers;
    Handles tensors;
} ScriptWriter;

typedef struct ScriptLine {
    const Routine *routine;
    int input_count;
    const int *x;
    const int *y; /* An output that nothing reads is UNNUMBERED. */
} ScriptLine;

typedef VECTOR(ScriptLine) ScriptLines;

/* Returns a number for each tensor, in the routine's arena, and gives new tensors new numbers. NULL is UNNUMBERED. */
const int *script_number(ScriptWriter *writer, gtape_tensor *const *tensors, int count);

/* Does the same, but a tensor that has no number yet stays UNNUMBERED. */
const int *script_find_numbers(ScriptWriter *writer, gtape_tensor *const *tensors, int count);

bool script_knows(const ScriptWriter *writer, const gtape_tensor *tensor);

/* Turns an operation into a line. Operations must come from the last to the first, so that it is known which of their
 * outputs are read. */
ScriptLine script_line(ScriptWriter *writer, const Operation *operation);

/* Tells for each number whether one of the lines makes that tensor. */
bool *made_by_lines(Arena *arena, const ScriptLines *lines, int number_count);

/* Builds a line and returns its outputs. Its inputs are taken from `values`, which is indexed by number. */
Value *line_build(const ScriptLine *line, RoutineUse use, const Value *values);

#endif
