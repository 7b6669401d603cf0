/* A window's pass over images, in one form for both directions: each target pixel reads taps of a source. */
#ifndef GTAPE_KERNELS_CPU_CONV_WINDOW_WALK_H
#define GTAPE_KERNELS_CPU_CONV_WINDOW_WALK_H

#include "kernels/cpu/vector.h"

/* Position p of `window.output` writes pixel target_start + p * target_step, and its tap t takes the filter's tap
 * filter_start + t * filter_step. */
typedef struct WindowWalkAxis {
    WindowAxis window;
    int64_t target_size, target_start, target_step;
    int64_t filter_size, filter_start, filter_step;
} WindowWalkAxis;

typedef struct WindowWalk {
    int64_t batch;
    int64_t channels; /* of the source */
    WindowWalkAxis axes[WINDOW_AXES];
} WindowWalk;

WindowWalk window_walk_forward(const Window *window);

/* Going back, the input pixels that are a stride apart read the same taps. Each such phase is one sweep. */
int64_t window_walk_phase_count(const Window *window);
WindowWalk window_walk_backward(const Window *window, int64_t filters, int64_t phase);

/* A row is a line of positions along the width. */
int64_t window_walk_rows(const WindowWalk *sweep);
int64_t window_walk_taps(const WindowWalk *sweep);

/* Tap `tap` of the sweep as a tap of the filter. */
int64_t window_walk_filter_tap(const WindowWalk *sweep, int64_t tap);

/* Position `position`, counted across the batch, as a pixel of the target. */
int64_t window_walk_target_pixel(const WindowWalk *sweep, int64_t position);

/* The images that a RunKernel gets, and the channels of them that it works on. */
typedef struct RunOperands {
    RunKernel kernel;
    int64_t channels;
    void *x, *other, *y;
} RunOperands;

/* Calls the kernel for every run in the rows [first, end), where the source and the target have equal channels. */
void window_walk_runs(const WindowWalk *sweep, int64_t first, int64_t end, const RunOperands *operands, void *scratch);

/* Its lists lie in `scratch`. */
DepthwiseRow window_walk_depthwise_row(const WindowWalk *sweep, int64_t row, void *scratch);

int64_t window_walk_scratch_bytes(const WindowWalk *sweep);

#endif
