/* For the formats that hold a single array, and no shape of their own. */
#ifndef GTAPE_IO_SOLE_H
#define GTAPE_IO_SOLE_H

#include "tensor/tensor.h"

/* Fails, naming the results, unless there is just one and it is numeric. */
const NamedTensor *sole_result(Arena *arena, const NamedTensors *results, const char *format, bool may_be_empty);

#endif
