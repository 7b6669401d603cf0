#include "kernels/cuda/cuda.h"

#include "kernels/cuda/cublas.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/sequence.h"
#include "kernels/cuda/steps/steps.h"

/* With this many queries, the matmuls of a few heads fill the GPU. */
enum { QUERIES_IN_A_BLOCK = 512 };

static DeviceLimits limits_of(const Gpu *gpu) {
    const TypeSet narrow = (gpu->architecture >= FIRST_WITH_FLOAT16_CORES) << TYPE_FLOAT16 |
                           (gpu->architecture >= FIRST_WITH_BFLOAT16_CORES) << TYPE_BFLOAT16;
    return (DeviceLimits){.lacks_resampling = true,
                          .matmul_lacks_epilogue = true,
                          .matmul_has_one_batch_axis = true,
                          .remat_goes_through_memory = true,
                          .fourier_needs_rows = true,
                          .narrow_factors = narrow,
                          .narrow_convolutions = narrow,
                          .attention_block = QUERIES_IN_A_BLOCK};
}

Device *cuda_device(Arena *arena, int number, Device *cpu) {
    Gpu *gpu = NEW(arena, Gpu);
    gpu->device = (Device){arena, .remote = &gpu->remote};
    set_gpu_kernels(&gpu->device);
    gpu->remote = (Remote){.host = cpu,
                           .allocate = gpu_allocate,
                           .release = gpu_release,
                           .pin = gpu_pin,
                           .upload = gpu_upload,
                           .download = gpu_download,
                           .copy = gpu_copy,
                           .wait = gpu_wait,
                           .load = sequence_load,
                           .run = sequence_run};
    gpu->pool = pool_new(arena, arena_context(arena)->settings.threads);
    gpu_open(gpu, number);
    gpu->device.limits = limits_of(gpu);
    gpu_open_compiler(gpu);
    gpu->stage = gpu_pin(arena, &gpu->device, STAGING_BYTES);
    return &gpu->device;
}

void cuda_probe(Device *device) {
    Gpu *gpu = gpu_enter(device);
    compile_kernels(device->arena, gpu, (KernelSource *[]){&(KernelSource){"", "nothing", "(long long) {\n}\n"}}, 1);
    gpu_open_cublas(gpu);
}
