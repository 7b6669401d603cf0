/* What can be known of a value before anything runs, and checks on that. */
#ifndef GTAPE_OPS_STATICS_H
#define GTAPE_OPS_STATICS_H

#include "graph/graph.h"

/* The elements of a known integer tensor, in order. */
Ints known_ints(Arena *arena, Value value);

/* The one element of a known integer tensor. Fails, naming `what`, if it is not known or has more. */
int64_t known_int(Arena *arena, Value value, const char *what);

/* Whether a value is a known scalar, and if so which. */
bool known_scalar(Value value, double *number);

/* The shape that a vector of sizes describes, as far as it is known. A size of -1 is unknown. */
Shape shape_described_by(Arena *arena, Value sizes);

/* The same, but fails on a size of -1. */
Shape shape_given_by(Arena *arena, Value sizes);

/* The shape of `value`, with `rank` axes even if its rank is unknown. Fails, naming `what`, on another rank. */
Shape shape_with_rank(Arena *arena, Value value, int rank, const char *what);

/* Fails, naming `what`, if the rank is unknown. */
int known_rank(Arena *arena, Value value, const char *what);

/* An axis in [-rank, rank), counted from the front. Fails on any other. */
int axis_within(Arena *arena, int64_t axis, int rank);

/* The axes that a known tensor lists, a bit for each. Fails on a repeated axis. */
uint32_t axis_bits(Arena *arena, Value axes, int rank);

bool input_shapes_are_known(const Node *n);

/* Fails, naming `what`, unless `shape` may be `expected`. */
void require_shape(Arena *arena, const Shape *shape, const Shape *expected, const char *what);

#endif
