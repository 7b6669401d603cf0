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
Reals reals_of(const Arena *arena, const Tensor *tensor);

/* The element that a real belongs to. */
int64_t element_of_real(const Tensor *tensor, int64_t real);

/* The geometric mean of the magnitudes that are not zero, but at least `share` of their root mean square. */
double typical_size(Reals reals, double share);

/* The largest magnitude that is finite. */
double largest_size(Reals reals);

typedef enum {
    FOR_INPUTS,
    FOR_ARGUMENTS,
    FOR_WEIGHTS,
    FOR_BALANCE,
    FOR_DIRECTION,
    FOR_JOINT_DIRECTION,
    FOR_NUDGE,
    FOR_JITTER
} Purpose;

/* Names a stream of random numbers under the context's seed. Different arguments give independent streams. */
uint64_t random_stream(const Arena *arena, Purpose purpose, int series, int position);

/* Returns a number in [0, 1). */
double random_fraction(uint64_t stream, int64_t index);

/* Numbers of either sign, with magnitudes from 0.5 to 1. */
Tensor *random_weights(Arena *arena, const Tensor *like, uint64_t stream);

/* Each element moves in proportion to its size, or to the typical size if it is much smaller. */
Tensor *random_direction(Arena *arena, const Tensor *place, uint64_t stream);

/* The place at `step` along such a direction. */
Tensor *moved_at_random(Arena *arena, const Tensor *place, double step, uint64_t stream);

/* Returns the size of a typical term of the slope along a direction if larger terms would drown a fault in the others,
 * and else infinity. */
double drowning_level(const Arena *arena, const Tensor *direction, const Tensor *gradient);

/* Shortens a direction where the gradient is large, so that no term is above that level. */
void level_direction(const Arena *arena, Tensor *direction, const Tensor *gradient, double level);

void scale_reals(Reals reals, double factor);

#endif
