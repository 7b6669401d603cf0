/* Files that last as long as one test. */
#ifndef GTAPE_TESTS_SCRATCH_H
#define GTAPE_TESTS_SCRATCH_H

#include "io/sink.h"
#include "tensor/tensor.h"

/* The path of a new, empty one. */
const char *scratch_file(void);

/* What a writer puts into a file. */
Bytes file_written_by(void (*write)(Arena *, Sink *, const NamedTensors *), NamedTensor *results, int count);

#endif
