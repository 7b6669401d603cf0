/* Adds two tensors outside any plan, as the sum of two lists must. */
#ifndef GTAPE_RUNTIME_SUM_H
#define GTAPE_RUNTIME_SUM_H

#include "runtime/runtime.h"

/* They have one type and one shape. The caller holds the result. */
RuntimeTensor *runtime_tensor_sum(Runtime *runtime, RuntimeTensor *a, RuntimeTensor *b);

#endif
