/* What a writer puts into a file. */
#ifndef GTAPE_TESTS_SCRATCH_H
#define GTAPE_TESTS_SCRATCH_H

#include "io/sink.h"
#include "tensor/tensor.h"

Bytes file_written_by(void (*write)(Arena *, Sink *, const NamedTensors *), NamedTensor *results, int count);

#endif
