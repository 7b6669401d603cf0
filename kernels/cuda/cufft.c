#include "kernels/cuda/cufft.h"

#include "kernels/cuda/graphs.h"
#include "kernels/cuda/trial.h"

typedef struct CufftCall {
    Gpu *gpu;
    const Cufft *cufft;
    CudaEnum kind;
    int direction;
    cufftHandle plan;
} CufftCall;

#define CUFFT(call, function, ...) gpu_check_numbered((call)->gpu, (call)->cufft->function(__VA_ARGS__), #function)

static void *start_cufft(Gpu *gpu) {
    return (void *)open_cufft(gpu->device.arena, gpu->toolkit_major);
}

static const Cufft *functions_of(Gpu *gpu) {
    return optional_library(gpu, WITH_CUFFT, "cuFFT", start_cufft);
}

bool gpu_has_cufft(Gpu *gpu) {
    return functions_of(gpu) != NULL;
}

/* A graph may hold kernels that go with the plan. */
static void destroy_plan(void *resource) {
    const CufftCall *call = resource;
    gpu_settle(call->gpu);
    forget_graphs(call->gpu);
    gpu_check_release(call->gpu, call->cufft->cufftDestroy(call->plan), "cufftDestroy");
}

static CudaEnum kind_of(const CufftTransform *t) {
    const bool is_double = type_real_part(t->from) == TYPE_FLOAT64;
    if (t->from == t->to) {
        return is_double ? NV_CUFFT_Z2Z : NV_CUFFT_C2C;
    }
    if (type_in(t->to, COMPLEXES)) {
        return is_double ? NV_CUFFT_D2Z : NV_CUFFT_R2C;
    }
    return is_double ? NV_CUFFT_Z2D : NV_CUFFT_C2R;
}

static void transform_lines(Gpu *gpu, const void *parameters, void *const *addresses) {
    enum { TO, FROM, WORKSPACE };
    const CufftCall *call = parameters;
    CUFFT(call, cufftSetWorkArea, call->plan, library_workspace(addresses[WORKSPACE]));
    switch (call->kind) {
    case NV_CUFFT_C2C:
        CUFFT(call, cufftExecC2C, call->plan, addresses[FROM], addresses[TO], call->direction);
        break;
    case NV_CUFFT_Z2Z:
        CUFFT(call, cufftExecZ2Z, call->plan, addresses[FROM], addresses[TO], call->direction);
        break;
    case NV_CUFFT_R2C:
        CUFFT(call, cufftExecR2C, call->plan, addresses[FROM], addresses[TO]);
        break;
    case NV_CUFFT_D2Z:
        CUFFT(call, cufftExecD2Z, call->plan, addresses[FROM], addresses[TO]);
        break;
    case NV_CUFFT_C2R:
        CUFFT(call, cufftExecC2R, call->plan, addresses[FROM], addresses[TO]);
        break;
    default:
        CUFFT(call, cufftExecZ2D, call->plan, addresses[FROM], addresses[TO]);
    }
}

void add_cufft_call(GpuCommands *c, CufftTransform transform, GpuOperand to, GpuOperand from) {
    CufftCall *call = NEW(c->arena, CufftCall);
    *call = (CufftCall){c->gpu, functions_of(c->gpu), kind_of(&transform),
                        transform.is_inverse ? NV_CUFFT_INVERSE : NV_CUFFT_FORWARD};
    size_t bytes = 0;
    CUFFT(call, cufftCreate, &call->plan);
    arena_defer(c->arena, destroy_plan, call);
    CUFFT(call, cufftSetAutoAllocation, call->plan, false);
    CUFFT(call, cufftMakePlanMany64, call->plan, 1, &(long long){transform.length}, NULL, 1, 0, NULL, 1, 0, call->kind,
          transform.lines, &bytes);
    CUFFT(call, cufftSetStream, call->plan, c->gpu->stream);
    add_library_call(c, (LibraryCall){transform_lines, call}, OPERANDS(to, from, reserve_for_library(c, bytes)));
}
