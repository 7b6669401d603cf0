#ifndef GTAPE_KERNELS_CPU_CONV_WINOGRAD_H
#define GTAPE_KERNELS_CPU_CONV_WINOGRAD_H

#include "kernels/cpu/kernels.h"

typedef struct Winograd Winograd;

/* NULL for a convolution that the method does not suit. It raises the launch's workspace to what it needs. */
const Winograd *winograd_plan(Arena *arena, Launch *launch);

/* `first` and `second` are the step's inputs. Returns false if a result is not finite, since that may have spread to
 * elements which the direct way would leave sound. */
bool winograd_run(const Winograd *w, const char *first, const char *second, char *result, char *workspace);

#endif
