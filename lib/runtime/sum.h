/* Adds two tensors outside any plan. The sum of two lists needs this, since the shapes of their elements are not known
 * in advance. */
#ifndef GTAPE_RUNTIME_SUM_H
#define GTAPE_RUNTIME_SUM_H

#include "runtime/runtime.h"

/* The tensors must have the same type and shape. The caller gets a reference to the result. */
RuntimeTensor *runtime_tensor_sum(Runtime *runtime, RuntimeTensor *a, RuntimeTensor *b);

#endif
