/* Checks somebody else's gradient. */
#ifndef GTAPE_CHECK_CLAIMS_H
#define GTAPE_CHECK_CLAIMS_H

#include "check/compare.h"

/* A claim at one point. */
typedef struct ClaimTrial {
    Evaluation *at;
    DType precision;    /* The claims were computed in this type. */
    const Noise *noise; /* The gradients' noise in that type is measured when it is first needed. */
} ClaimTrial;

/* If the model's own gradient is right, each element is held to that. Else the claim is held to differences. */
Answer compare_claim(ClaimTrial *trial, int source, const Tensor *claim, bool is_own_right);

/* Whether the weighted sum of the outputs stays as it is when `parameters` move, though the outputs do not. */
bool is_sum_constant(const Evaluation *e, Values parameters);

/* The Softmax node whose whole output a value is, reshaped or summed; NULL if there is none. */
const Node *softmax_behind(Value value);

#endif
