/* Prints a window as the template type that device/windows.cuh takes. */
#ifndef GTAPE_KERNELS_CUDA_STEPS_WINDOW_H
#define GTAPE_KERNELS_CUDA_STEPS_WINDOW_H

#include "kernels/cuda/command.h"

/* Returns an index type that is wide enough for the step's operands, and for `elements` in its workspace. */
DType window_index_type(const Step *step, const Window *window, int64_t elements);
const char *window_text(Arena *arena, const Window *window, DType index);

#endif
