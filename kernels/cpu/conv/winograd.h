/* Winograd's method for the gradients of 3x3 convolutions. winograd.c says why the forward pass does not use it. */
#ifndef GTAPE_KERNELS_CPU_CONV_WINOGRAD_H
#define GTAPE_KERNELS_CPU_CONV_WINOGRAD_H

#include "kernels/cpu/kernels.h"

typedef struct Winograd Winograd;

/* Returns NULL if the method does not suit the convolution. Otherwise it enlarges the launch's workspace as needed. */
const Winograd *winograd_plan(Arena *arena, Launch *launch);

/* `first` and `second` are the step's inputs. It returns false if any result is not finite, since a NaN may have spread
 * across its tile. The caller must then compute the convolution directly. */
bool winograd_run(const Winograd *w, const char *first, const char *second, char *result, char *workspace);

#endif
