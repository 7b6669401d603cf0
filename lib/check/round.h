/* The gradients of one order, computed, with all that it takes to ask about them. */
#ifndef GTAPE_CHECK_ROUND_H
#define GTAPE_CHECK_ROUND_H

#include "check/check.h"

typedef struct Round {
    const Checker *checker;
    Tape tape;
    const Value *upstream; /* for each target, as are the next two */
    const Tensor *const *target_values;
    const Tensor *const *weights;
    const Value *gradients; /* for each source, as are the next two */
    const Tensor *const *slopes;
    const Tensor *const *places;
} Round;

/* `upstream` is NULL for random upstream gradients. */
Round round_begin(Arena *arena, const Checker *checker, Tape tape, const Value *upstream);

Question round_question(const Round *round, int source);

#endif
