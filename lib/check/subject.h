/* The gradients of one order under check, and what the points so far have shown of them. */
#ifndef GTAPE_CHECK_SUBJECT_H
#define GTAPE_CHECK_SUBJECT_H

#include "check/check.h"
#include "check/custom_rules.h"

typedef struct Subject Subject;

/* Builds the gradients of every order that the checker asks for. What is found lasts as long as `arena`. */
Subject *subject_new(Arena *arena, const Checker *checker);

const Pullback *subject_pullback(const Subject *subject);

/* Returns NULL if its gradients pass through no custom rule. */
CustomRules *subject_rules(const Subject *subject);

/* Checks all that is required at a main point. NULL if the graph cannot be computed there; the context's message then
 * says why. */
Evaluation *check_at_point(Arena *arena, Subject *subject, const SamplePoint *point, int index);

/* Only searches for a wrong custom rule. `turn` counts such points. Returns whether that was slow. */
bool search_at_point(Arena *arena, Subject *subject, const SamplePoint *point, int index, int turn);

/* Leaves each gradient undecided, unless another point with the same flags confirms it. */
void note_unchecked(Subject *subject, const SamplePoint *point, const char *reason);

/* Whether any source has not failed yet. */
bool has_open_sources(const Subject *subject);

Finding subject_finding(const Subject *subject, int source);

#endif
