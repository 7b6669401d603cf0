/* Finds wrong custom rules at one point. The gradient under gtape's own rules shows where to look, in every element and
 * however small, and finite differences over the rule's node alone decide. */
#ifndef GTAPE_CHECK_REVIEW_H
#define GTAPE_CHECK_REVIEW_H

#include "check/compare.h"
#include "check/custom_rules.h"

typedef struct Review Review;

/* At an extreme point, a rule is judged only if its own arguments are not extreme. */
Review *review_begin(CustomRules *rules, Evaluation *e, bool is_extreme);

/* AGREES if the custom rules change nothing, or are each right. DIFFERS if one is wrong and changes the gradient.
 * UNCLEAR if only differences over the whole graph can tell. */
Answer review_source(Review *review, int source);

/* The first node with a wrong rule between the source and the targets; NULL if there is none. */
const Node *review_culprit(Review *review, int source);

/* Whether it took differences to clear some rule, which is slow. */
bool review_was_laborious(const Review *review);

#endif
