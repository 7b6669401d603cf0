/* Reads and checks what is known of a value while the graph is being built, like tf.get_static_value and Tensor.shape.
 * A value is "known" if `value->known` holds its tensor. These functions add no nodes. Where one takes `what`, that
 * names the value in an error message, as in "the axis". */
#ifndef GTAPE_OPS_STATIC_VALUES_H
#define GTAPE_OPS_STATIC_VALUES_H

#include "graph/graph.h"

/* Returns the elements of an integer value, which must be known. */
Ints known_ints(Arena *arena, Value value);

/* Returns the only element of an integer value. Fails if the value is not known or has another number of elements. */
int64_t known_int(Arena *arena, Value value, const char *what);

/* Returns whether a value is a known real scalar, and if so stores it in `number`. */
bool known_scalar(Value value, double *number);

/* Returns the shape that a vector of sizes describes, as far as it is known. A size of -1 counts as unknown. */
Shape shape_described_by(Arena *arena, Value sizes);

/* Like `shape_described_by`, but fails if a known vector holds -1. */
Shape shape_given_by(Arena *arena, Value sizes);

/* Returns the shape of `value`, or `rank` unknown sizes if its rank is unknown. Fails if it has another rank. */
Shape shape_with_rank(Arena *arena, Value value, int rank, const char *what);

/* Returns the rank of `value`, and fails if that is unknown. */
int known_rank(Arena *arena, Value value, const char *what);

/* Maps an axis in [-rank, rank) to [0, rank), and fails on any other. */
int axis_within(Arena *arena, int64_t axis, int rank);

/* Returns a mask with bit i set if `axes`, which must be known, lists axis i. Fails on a repeated axis. */
uint32_t axis_bits(Arena *arena, Value axes, int rank);

bool input_shapes_are_known(const Node *n);

/* Fails if `shape` contradicts `expected`. An unknown size or rank, on either side, matches anything. */
void require_shape(Arena *arena, const Shape *shape, const Shape *expected, const char *what);

#endif
