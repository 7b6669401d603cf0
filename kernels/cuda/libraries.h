/* Loads NVIDIA's libraries with dlopen, and never closes them. Each function fails with advice on what to install. */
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

Driver open_driver(Arena *arena);

/* These open the newest version that a driver of this major version can run. */
Nvrtc open_nvrtc(Arena *arena, int driver_major);
Cublas open_cublas(Arena *arena, int driver_major);

#endif
