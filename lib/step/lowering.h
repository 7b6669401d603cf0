/* Lowering: the functions that an op calls to say which steps compute it. Each map made here has one instruction, and
 * the passes fuse them later. */
#ifndef GTAPE_STEP_LOWERING_H
#define GTAPE_STEP_LOWERING_H

#include "step/device.h"

/* A list of steps in the order in which they run, with their buffers. Start it as `{.arena = arena}`. Shapes that are
 * passed by pointer must outlive it. */
typedef struct Lowering {
    Arena *arena;
    Steps steps;
    VECTOR(Buffer *) buffers;
    DeviceLimits limits; /* These are the limits of the device that will run the steps. */
} Lowering;

/* Adds a copy of the buffer, and gives that its id. */
Buffer *lowering_add_buffer(Lowering *l, Buffer buffer);

View lower_buffer(Lowering *l, BufferKind kind, DType type, const Shape *shape);
View lower_constant(Lowering *l, const Tensor *tensor);

/* Returns a view of one constant, broadcast to `shape`. */
View lower_filled(Lowering *l, DType type, const Shape *shape, double number);

/* Writes `from`, broadcast, into `to`, which may be part of a buffer. */
void lower_copy(Lowering *l, View to, View from);

/* These add a step only if no view of `x` will do. */
View lower_dense(Lowering *l, View x);
View lower_reshape(Lowering *l, View x, Shape shape);
View lower_cast(Lowering *l, View x, DType type);
View lower_widened(Lowering *l, View x);

/* Applies one scalar instruction elementwise. The operands broadcast against each other. */
View lower_map(Lowering *l, Scalar scalar, const View *operands);
#define LOWER_MAP(l, scalar, ...) lower_map(l, scalar, (View[]){__VA_ARGS__})

/* Reduces the axes whose bits are set, and leaves them with size 1. */
View lower_reduce(Lowering *l, Reduction reduction, View x, uint32_t axes);

/* Multiplies a [..., m, k] by b [..., k, n]. The batch axes broadcast to those of the result's `shape`. */
View lower_matmul(Lowering *l, View a, View b, const Shape *shape);

/* Makes the run fail with `complaint` unless every element of `condition` is true. */
void lower_require(Lowering *l, View condition, const char *complaint);

/* Makes the run warn with `complaint` unless every element of `condition` is true. */
void lower_expect(Lowering *l, View condition, const char *complaint);

/* Adds `step` with these inputs and a new output, which it returns. An empty output needs no step. */
View lower_step(Lowering *l, Step step, const View *inputs, int input_count, DType type, Shape shape);

/* Presents the steps and buffers of one batch tile as a lowering, for code that only reads them. */
Lowering batch_tile_body(Arena *arena, const BatchTiles *tiles);

/* Runs the steps now, without any passes, and with an allocation for each buffer. Constant folding uses this. */
void lowering_run(const Lowering *l, Device *device);

#endif
