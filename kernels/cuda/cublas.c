#include "kernels/cuda/cublas.h"

#include "kernels/cuda/memory.h"

/* NVIDIA recommends this size. Given a workspace, cuBLAS allocates nothing, so its calls can be captured in a graph. */
enum { WORKSPACE_BYTES = 32 << 20 };

typedef struct CublasState {
    Gpu *gpu;
    Cublas cublas;
    cublasHandle_t handle;
} CublasState;

static void check_cublas(const CublasState *m, CudaEnum status, const char *function) {
    if (status != NV_CUBLAS_STATUS_SUCCESS) {
        gpu_fail(m->gpu, status == NV_CUBLAS_STATUS_ALLOC_FAILED, function, m->cublas.cublasGetStatusString(status));
    }
}

#define CUBLAS(m, function, ...) check_cublas(m, (m)->cublas.function(__VA_ARGS__), #function)

static void destroy_handle(void *resource) {
    const CublasState *m = resource;
    gpu_settle(m->gpu);
    gpu_check_release(m->gpu, m->cublas.cublasDestroy_v2(m->handle), "cublasDestroy_v2");
}

void gpu_open_cublas(Gpu *gpu) {
    if (gpu->multiplier) {
        return;
    }
    Arena *arena = gpu->device.arena;
    CublasState *m = CLONE(arena, CublasState, (&(CublasState){gpu, open_cublas(arena, gpu->driver_major)}));
    void *workspace = gpu_allocate_in(arena, gpu, WORKSPACE_BYTES);
    CUBLAS(m, cublasCreate_v2, &m->handle);
    arena_defer(arena, destroy_handle, m);
    CUBLAS(m, cublasSetStream_v2, m->handle, gpu->stream);
    CUBLAS(m, cublasSetWorkspace_v2, m->handle, workspace, WORKSPACE_BYTES);
    CUBLAS(m, cublasSetMathMode, m->handle, NV_CUBLAS_PEDANTIC_MATH); /* no TF32, whatever the environment says */
    gpu->multiplier = m;
}

static CudaEnum transpose_flag(const CublasMatrix *matrix) {
    return matrix->is_transposed ? NV_CUBLAS_OP_T : NV_CUBLAS_OP_N;
}

/* cuBLAS is column-major, so it sees each matrix transposed. It is therefore asked for c' = b' a'. */
#define GEMM(function, Real)                                                                                    \
    CUBLAS(m, function, m->handle, transpose_flag(&g->b), transpose_flag(&g->a), g->columns, g->rows, g->depth, \
           &(Real){1}, b, g->b.leading_stride, g->b.batch_stride, a, g->a.leading_stride, g->a.batch_stride,    \
           &(Real){g->adds}, c, g->c.leading_stride, g->c.batch_stride, g->batch)

void gpu_gemm(Gpu *gpu, const CublasGemm *g, const void *a, const void *b, void *c) {
    const CublasState *m = gpu->multiplier;
    if (g->c.start.type == TYPE_FLOAT32) {
        GEMM(cublasSgemmStridedBatched_64, float);
    } else {
        GEMM(cublasDgemmStridedBatched_64, double);
    }
}
