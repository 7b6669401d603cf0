/* What every call of a double goes through: the log, the failure on demand, and the report of a broken rule.
 *
 * The knobs are read from the environment at each call:
 *   DOUBLE_DEVICES         how many devices cuInit finds (1)
 *   DOUBLE_ARCHITECTURE    each device's compute capability, as 86 for 8.6 (90)
 *   DOUBLE_DRIVER_VERSION  what cuDriverGetVersion reports (13000)
 *   DOUBLE_MEMORY          each device's bytes (8 GiB)
 *   DOUBLE_SEED            chooses the order of streams, blocks and threads (0)
 *   DOUBLE_FAIL            SYMBOL[:N] fails the Nth call (the first) since the variable took that value
 *   DOUBLE_WRONG           SYMBOL makes each call of that computing routine succeed with a result 5% too large
 *   DOUBLE_LOG             a file that gains a line with the symbol of each call
 *   DOUBLE_REAL_NVRTC      the path of NVIDIA's library, which must then accept each program without a warning */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CALLS_H
#define GTAPE_TESTS_CUDA_DOUBLES_CALLS_H

#include "kernels/cuda/nvidia.h"
#include "tests/cuda/doubles/statuses.h"

#include <stdbool.h>

#define DECLARE_FUNCTION(symbol, result, parameters) result symbol parameters;
DRIVER_FUNCTIONS(DECLARE_FUNCTION)
NVRTC_FUNCTIONS(DECLARE_FUNCTION)
CUBLAS_FUNCTIONS(DECLARE_FUNCTION)
CUDNN_FUNCTIONS(DECLARE_FUNCTION)
CUFFT_FUNCTIONS(DECLARE_FUNCTION)
CUSOLVER_FUNCTIONS(DECLARE_FUNCTION)

#define DEFINE_STATUS(name, value, words) name = (value),
enum { ALL_STATUSES(DEFINE_STATUS) };

/* Fills a table of words that statuses index. */
#define STATUS_WORDS(name, value, words) [value] = (words),

#define RETURN_IF_FAILED(call)           \
    do {                                 \
        const CudaEnum failure = (call); \
        if (failure) {                   \
            return failure;              \
        }                                \
    } while (0)

/* Logs a call, and says whether DOUBLE_FAIL wants it to fail. */
bool announce_call(const char *symbol);

/* The factor by which DOUBLE_WRONG scales the result of this thread's last call. */
double wrongness(void);

/* Prints one line on stderr, under the name of this thread's last call. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

#define REFUSE(status, ...) (complain(__VA_ARGS__), (CudaEnum)(status))

long long knob(const char *name, long long fallback);
const char *temporary_folder(void);

/* These abort when memory runs out. The memory from `allocate` is zero. */
__attribute__((returns_nonnull)) void *allocate(size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t size);
__attribute__((returns_nonnull)) void *duplicate(const void *bytes, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *formatted(const char *format, ...);

#endif
