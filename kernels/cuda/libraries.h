/* Loads NVIDIA's libraries with dlopen, and never closes them. */
#ifndef GTAPE_KERNELS_CUDA_LIBRARIES_H
#define GTAPE_KERNELS_CUDA_LIBRARIES_H

#include "base/arena.h"
#include "kernels/cuda/nvidia.h"

/* These are major versions of CUDA. A toolkit needs a driver that is at least as new as itself. */
enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13 };

#define NVIDIA_POINTER(symbol, Result, parameters) Result(*symbol) parameters;

typedef struct Driver {
    DRIVER_FUNCTIONS(NVIDIA_POINTER)
} Driver;

typedef struct Nvrtc {
    NVRTC_FUNCTIONS(NVIDIA_POINTER)
} Nvrtc;

typedef struct Cublas {
    CUBLAS_FUNCTIONS(NVIDIA_POINTER)
} Cublas;

typedef struct Cudnn {
    CUDNN_FUNCTIONS(NVIDIA_POINTER)
} Cudnn;

typedef struct Cufft {
    CUFFT_FUNCTIONS(NVIDIA_POINTER)
} Cufft;

typedef struct Cusolver {
    CUSOLVER_FUNCTIONS(NVIDIA_POINTER)
} Cusolver;

/* These fail with advice on what to install. `newest` is the newest major version of CUDA that will do. */
Driver open_driver(Arena *arena);
Cublas open_cublas(Arena *arena, int newest);

/* These return NULL if the library is not installed. The first looks for one major version only. */
const Nvrtc *open_nvrtc(Arena *arena, int major);
const Cudnn *open_cudnn(Arena *arena);
const Cufft *open_cufft(Arena *arena, int newest);
const Cusolver *open_cusolver(Arena *arena, int newest);

_Noreturn void fail_for_toolkit(Arena *arena, const char *stem, int newest);

#endif
