/* What the handles of the computing libraries share. They are objects of the driver double, whose streams do the work.
 */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_HANDLE_H
#define GTAPE_TESTS_CUDA_DOUBLES_LIBRARY_HANDLE_H

#include "tests/cuda/doubles/driver/context.h"

/* The first member of a library's handle. */
typedef struct {
    Object object;
    CUstream stream;
} Handle;

/* The statuses are the library's own for each cause. */
typedef struct {
    ObjectKind handle_kind;
    size_t handle_size;
    CudaEnum not_started, no_memory, old_card, bad_handle, bad_value, unsupported, failed;
} Library;

/* Each library defines its own. */
extern const Library library;

CudaEnum check_may_create(void);
CudaEnum check_library_call(const void *handle, Needs needs);

/* Opens the function that creates a handle. */
#define ENTER_CREATION() \
    LOCK_DRIVER();       \
    RETURN_IF_FAILED(announce_call(__func__) ? library.no_memory : check_may_create())

/* Opens a function that takes a handle. */
#define ENTER_LIBRARY(handle, needs) \
    LOCK_DRIVER();                   \
    RETURN_IF_FAILED(announce_call(__func__) ? library.failed : check_library_call(handle, needs))

void *create_handle(void);
CudaEnum set_stream(Handle *handle, CUstream stream);

#endif
