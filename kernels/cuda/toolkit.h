/* Chooses among the installed versions of NVRTC by the card. A new toolkit drops old cards, and an old one does not
 * know new cards. */
#ifndef GTAPE_KERNELS_CUDA_TOOLKIT_H
#define GTAPE_KERNELS_CUDA_TOOLKIT_H

#include "kernels/cuda/gpu.h"

typedef struct Toolkit {
    const Nvrtc *nvrtc;
    int major;
    int architecture; /* It compiles for this one. */
    bool gives_ptx;   /* That architecture is older than the card's, and the driver translates the code. */
} Toolkit;

/* Returns the newest toolkit that knows the card, or else the one that comes closest from below. */
Toolkit choose_toolkit(Gpu *gpu);

void check_nvrtc(Gpu *gpu, const Nvrtc *nvrtc, CudaEnum status, const char *function);
#define NVRTC(gpu, nvrtc, function, ...) check_nvrtc(gpu, nvrtc, (nvrtc)->function(__VA_ARGS__), #function)

#endif
