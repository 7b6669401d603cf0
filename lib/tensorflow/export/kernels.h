/* Tells which kernels TensorFlow has on the CPU, so that an emitted graph uses only those. */
#ifndef GTAPE_TENSORFLOW_EXPORT_KERNELS_H
#define GTAPE_TENSORFLOW_EXPORT_KERNELS_H

#include "graph/op.h"

/* Tells whether TensorFlow cannot run an op with all of its floats in float64. That is so if the op's definition fixes
 * an input or an output at float32, or if it allows float64 but has no kernel for it (OP_IS_NARROW). */
bool lacks_float64_kernel(const Op *op);

#endif
