/* The verdicts on all of a pullback's gradients at one point. Each takes the cheapest method that decides. */
#ifndef GTAPE_CHECK_VERDICTS_H
#define GTAPE_CHECK_VERDICTS_H

#include "check/review.h"

/* What is still to be learned of a source. */
typedef enum {
    WANTS_NOTHING,
    WANTS_FAULTS, /* It was confirmed at another point, so it matters little if this one is unclear. */
    WANTS_VERDICT,
} Want;

typedef struct SourceVerdict {
    Answer answer;
    const Node *culprit; /* It is NULL if no node is known. */
    bool doubts_rule;    /* It is unclear, and a custom rule changes the gradient by more than rounding could. */
} SourceVerdict;

/* Returns a verdict for each source. `rules` may be NULL. */
const SourceVerdict *reach_verdicts(Evaluation *e, CustomRules *rules, const Want *wants);

#endif
