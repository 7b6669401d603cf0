/* Makes an op case the subject of trials. */
#ifndef GTAPE_TESTS_OP_SUBJECT_H
#define GTAPE_TESTS_OP_SUBJECT_H

#include "tests/support/op_case.h"
#include "tests/support/trial.h"

typedef struct Recipe {
    const char *op;
    const char *attrs;
    Tensors constants; /* for each input; NULL where it is fed */
    uint32_t lists;    /* a bit for each input that is one */
    DType real;
} Recipe;

/* The title names a case in failures and in testdata/answers. */
const char *case_title(const OpCase *c, DType real);

/* The subject has a `Recipe` as its recipe, and the case's title as its name. */
Subject op_subject(const OpCase *c, DType real);

/* The same in float32, also where the case asks for 64-bit floats, unless its op needs those. */
Subject narrow_op_subject(const OpCase *c);

#endif
