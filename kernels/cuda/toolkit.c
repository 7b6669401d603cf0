#include "kernels/cuda/toolkit.h"

void check_nvrtc(Gpu *gpu, const Nvrtc *nvrtc, CudaEnum status, const char *function) {
    if (status != NV_NVRTC_SUCCESS) {
        gpu_fail(gpu, false, function, nvrtc->nvrtcGetErrorString(status));
    }
}

/* Returns 0 if all that it knows are newer than the card. */
static int closest_architecture(Gpu *gpu, const Nvrtc *nvrtc) {
    int count = 0;
    NVRTC(gpu, nvrtc, nvrtcGetNumSupportedArchs, &count);
    int *known = NEW_ARRAY(gpu->device.arena, int, count);
    NVRTC(gpu, nvrtc, nvrtcGetSupportedArchs, known);
    int closest = 0;
    for (int i = 0; i < count; i++) {
        closest = known[i] <= gpu->architecture && known[i] > closest ? known[i] : closest;
    }
    return closest;
}

Toolkit choose_toolkit(Gpu *gpu) {
    Arena *arena = gpu->device.arena;
    const int newest = (int)min_i64(gpu->driver_major, NEWEST_CUDA);
    Toolkit best = {0};
    for (int major = newest; major >= OLDEST_CUDA && best.architecture != gpu->architecture; major--) {
        const Nvrtc *nvrtc = open_nvrtc(arena, major);
        const int architecture = nvrtc ? closest_architecture(gpu, nvrtc) : 0;
        if (nvrtc && (!best.nvrtc || architecture > best.architecture)) {
            best = (Toolkit){nvrtc, major, architecture, architecture != gpu->architecture};
        }
    }
    if (!best.nvrtc) {
        fail_for_toolkit(arena, "libnvrtc", newest);
    }
    if (best.architecture == 0) {
        fail_as(arena, FAILURE_OF_DEVICE,
                "the card, of compute capability %d.%d, is too old for the NVRTC of CUDA %d%s", gpu->architecture / 10,
                gpu->architecture % 10, best.major, best.major > OLDEST_CUDA ? "; install an older toolkit" : "");
    }
    return best;
}
