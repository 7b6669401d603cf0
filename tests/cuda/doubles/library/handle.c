#include "tests/cuda/doubles/library/handle.h"

#include "tests/cuda/doubles/toolkits/toolkit.h"

#include <cblas.h>

CudaEnum check_may_create(void) {
    /* The real libraries allocate device memory. */
    if (check_needs(NEEDS_NO_CAPTURE)) {
        return library.not_started;
    }
    if (card_architecture() < toolkit.architectures[0]) {
        return REFUSE(library.old_card, "CUDA %d has no code for sm_%d", toolkit.major, card_architecture());
    }
    return 0;
}

CudaEnum check_library_call(const void *handle, Needs needs) {
    if (check_needs(needs)) {
        return library.failed;
    }
    return check_handle(handle, library.handle_kind) ? library.bad_handle : 0;
}

void *create_handle(void) {
    openblas_set_num_threads(1);
    return create_object(library.handle_kind, library.handle_size, NULL);
}

CudaEnum set_stream(Handle *handle, CUstream stream) {
    if (stream && check_handle(stream, STREAM)) {
        return library.bad_value;
    }
    handle->stream = stream;
    return 0;
}
