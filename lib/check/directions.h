/* The random weights and directions of a check. Its tensors are float64 or complex128, and are taken here as plain
 * rows of doubles, in which a complex element is two. */
#ifndef GTAPE_CHECK_DIRECTIONS_H
#define GTAPE_CHECK_DIRECTIONS_H

#include "tensor/tensor.h"

typedef struct Reals {
    double *at;
    int64_t count;
} Reals;

/* The tensor's own memory, which must be aligned. */
Reals reals_of(Arena *arena, const Tensor *tensor);

/* The element that a real belongs to. */
int64_t element_of_real(const Tensor *tensor, int64_t real);

/* Numbers of either sign, none of them near zero. Equal seeds and series give equal numbers. */
Tensor *random_weights(Arena *arena, const Tensor *like, int series);

/* Each element moves in proportion to its size, or to the typical size if it is much smaller. */
Tensor *random_direction(Arena *arena, const Tensor *place, int series);

/* The direction, shortened where the gradient is large, so that those elements drown no fault in the others. NULL if
 * none would. */
Tensor *levelled_direction(Arena *arena, const Tensor *direction, const Tensor *gradient);

/* The geometric mean of the magnitudes that are not zero, but at least `share` of their root mean square. */
double typical_size(Reals reals, double share);

/* The reals [first, end) of a direction. */
typedef struct Line {
    const Tensor *from;
    const Tensor *direction;
    int64_t first, end;
} Line;

Tensor *point_on(Arena *arena, Line line, double step);

#endif
