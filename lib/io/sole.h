/* A check for the output formats that hold one array and do not record its shape, such as CSV and PNG. */
#ifndef GTAPE_IO_SOLE_H
#define GTAPE_IO_SOLE_H

#include "tensor/tensor.h"

/* Returns the only result. It fails, naming the results, unless there is exactly one and it is numeric. */
const NamedTensor *sole_result(Arena *arena, const NamedTensors *results, const char *format, bool may_be_empty);

#endif
