/* Shapes, of which the rank or single sizes may be unknown. */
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

/* A shape with every size unknown. `rank` may be UNKNOWN too. */
Shape shape_of_rank(Arena *arena, int64_t rank);
void shape_append(Arena *arena, Shape *shape, int64_t size);

/* Appends the axes of `from` in [begin, end). */
void shape_extend(Arena *arena, Shape *shape, const Shape *from, int begin, int end);

/* Fails unless the sizes are sound and their product is within MAX_ELEMENTS. Shapes from outside pass here first. */
void shape_validate(Arena *arena, const Shape *shape);

bool shape_is_known(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);

/* Whether both could describe the same tensor. */
bool shape_compatible(const Shape *a, const Shape *b);

/* What two compatible shapes say together. */
Shape shape_merged(const Shape *a, const Shape *b);

/* What two shapes have in common. */
Shape shape_joined(const Shape *a, const Shape *b);

/* The product of the sizes of all axes, or of those in [begin, end); UNKNOWN if one of them is. */
int64_t shape_count(const Shape *shape);
int64_t shape_span(const Shape *shape, int begin, int end);

/* NumPy's broadcast of two shapes. Fails if there is none. */
Shape shape_broadcast(Arena *arena, const Shape *a, const Shape *b);

/* "[?,28,28]", or "[...]" for an unknown rank. */
const char *shape_text(Arena *arena, const Shape *shape);

/* "[1,2]" for the element with this number in C order. */
const char *index_text(Arena *arena, const Shape *shape, int64_t element);

static inline bool sizes_compatible(int64_t a, int64_t b) {
    return a == b || a == UNKNOWN || b == UNKNOWN;
}

/* The size of the axis that stands `back` places from the end (1 is the last), or 1 where there is none. */
static inline int64_t size_from_end(const Shape *shape, int back) {
    return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

#endif
