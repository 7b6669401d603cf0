/* Tensor shapes, in which the rank or any single size may be unknown. */
#ifndef GTAPE_TENSOR_SHAPE_H
#define GTAPE_TENSOR_SHAPE_H

#include "base/arena.h"

enum { UNKNOWN = -1 };

typedef struct Shape {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){LENGTH(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR_SHAPE ((Shape){.rank = 0})
#define UNKNOWN_SHAPE ((Shape){.rank = UNKNOWN})

/* Returns a shape in which every size is unknown. `rank` may be UNKNOWN too. */
Shape shape_of_rank(Arena *arena, int64_t rank);
void shape_append(Arena *arena, Shape *shape, int64_t size);

/* Appends the axes of `from` in [begin, end). */
void shape_extend(Arena *arena, Shape *shape, const Shape *from, int begin, int end);

/* Fails on a negative size, or on more than MAX_ELEMENTS. Every shape from a file or a user must pass here first. */
void shape_validate(Arena *arena, const Shape *shape);

bool shape_is_known(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);

/* Returns whether both shapes could describe the same tensor. */
bool shape_compatible(const Shape *a, const Shape *b);

/* Combines two compatible shapes: a size is known if either knows it. */
Shape shape_merged(const Shape *a, const Shape *b);

/* Returns the most specific shape that covers both: a size is known only if they agree on it. */
Shape shape_joined(const Shape *a, const Shape *b);

/* These return the product of all sizes, or of those in [begin, end). It is UNKNOWN if any of them is. */
int64_t shape_count(const Shape *shape);
int64_t shape_span(const Shape *shape, int begin, int end);

/* Broadcasts two shapes by NumPy's rules, or fails if they do not broadcast. */
Shape shape_broadcast(Arena *arena, const Shape *a, const Shape *b);

/* Returns text such as "[?,28,28]", or "[...]" for an unknown rank. */
const char *shape_text(Arena *arena, const Shape *shape);

/* Returns the coordinates, such as "[1,2]", of the element with this flat index in C order. */
const char *index_text(Arena *arena, const Shape *shape, int64_t element);

static inline bool sizes_compatible(int64_t a, int64_t b) {
    return a == b || a == UNKNOWN || b == UNKNOWN;
}

/* Returns the size of the axis `back` places from the end, where 1 is the last. A missing axis has size 1. */
static inline int64_t size_from_end(const Shape *shape, int back) {
    return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

#endif
