/* What an op calls to say which steps compute it. Each map made here is one instruction; the planner fuses them. */
#ifndef GTAPE_STEP_LOWERING_H
#define GTAPE_STEP_LOWERING_H

#include "step/device.h"

/* Start it as `{.arena = arena}`. Shapes passed by pointer must outlive it. */
typedef struct Lowering {
    Arena *arena;
    Steps steps;
    VECTOR(Buffer *) buffers;
    DeviceLimits limits; /* The limits of the device that will run the steps. */
} Lowering;

/* Gives the buffer its id. */
Buffer *lowering_add_buffer(Lowering *l, Buffer buffer);

View lower_buffer(Lowering *l, BufferKind kind, DType type, const Shape *shape);
View lower_constant(Lowering *l, const Tensor *tensor);

/* `number`, repeated to fill `shape`. */
View lower_filled(Lowering *l, DType type, const Shape *shape, double number);

/* Writes `from`, broadcast, into `to`, which may be part of a buffer. */
void lower_copy(Lowering *l, View to, View from);

/* These copy only if they must. */
View lower_dense(Lowering *l, View x);
View lower_reshape(Lowering *l, View x, Shape shape);
View lower_cast(Lowering *l, View x, DType type);
View lower_widened(Lowering *l, View x);

/* The operands broadcast against each other. */
View lower_map(Lowering *l, Scalar scalar, const View *operands);
#define LOWER_MAP(l, scalar, ...) lower_map(l, scalar, (View[]){__VA_ARGS__})

/* Reduces the axes whose bits are set, and leaves them with size 1. */
View lower_reduce(Lowering *l, Reduction reduction, View x, uint32_t axes);

/* a [..., m, k] times b [..., k, n]. The batch axes broadcast to those of `shape`. */
View lower_matmul(Lowering *l, View a, View b, const Shape *shape);

/* Makes the run fail with `complaint` unless every element of `condition` is true. */
void lower_require(Lowering *l, View condition, const char *complaint);

/* The same, but the run only warns. */
void lower_expect(Lowering *l, View condition, const char *complaint);

/* Adds `step` with these inputs and a new output, which it returns. An empty output needs no step. */
View lower_step(Lowering *l, Step step, const View *inputs, int input_count, DType type, Shape shape);

/* Presents the steps and buffers of one batch tile as a lowering, for code that only reads them. */
Lowering batch_tile_body(Arena *arena, const BatchTiles *tiles);

/* Runs the steps at once, each buffer in memory of its own. */
void lowering_run(const Lowering *l, Device *device);

#endif
