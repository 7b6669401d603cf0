/* Reads the answers in testdata/answers, which say what each op case must give. README.md there has the format. */
#ifndef GTAPE_TESTS_ANSWER_H
#define GTAPE_TESTS_ANSWER_H

#include "tests/support/case_list.h"
#include "tests/support/harness.h"

#define HOW_TO_RECORD "run `make answers PYTHON=a/python/with/tensorflow`"

/* How much of an output its op's definition fixes. */
typedef enum { FIXES_ELEMENTS, FIXES_MAGNITUDES, FIXES_SORTED, FIXES_SHAPE, FIXES_NOTHING } Fixes;

typedef struct StoredOutput {
    Fixes fixes;
    DType type;
    const char *shape;  /* This is spelled as `shape_text` does. */
    const char *sketch; /* This is a literal of the numbers that `sketch_of` must give. */
} StoredOutput;

typedef struct Answer {
    const char *title;
    const char *checksum;
    const char *source; /* Failures name it, as "TensorFlow" or "NumPy". */
    DType precision;    /* The source computed in this type of floats, or in a narrower one if an output has that. */
    VECTOR(StoredOutput) outputs;
} Answer;

typedef VECTOR(Answer) Answers;

/* A table that has no file yet has no answers. */
Answers read_answers(const CaseTable *table);

#endif
