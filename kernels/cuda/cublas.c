#include "kernels/cuda/cublas.h"

#include "kernels/cuda/memory.h"

/* NVIDIA recommends this size. Given a workspace, cuBLAS allocates nothing, so its calls can be captured in a graph. */
enum { WORKSPACE_BYTES = 32 << 20 };

typedef struct CublasState {
    Gpu *gpu;
    Cublas cublas;
    cublasHandle_t handle;
    CudaEnum math_mode;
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
    CublasState *m = CLONE(arena, CublasState, (&(CublasState){gpu, open_cublas(arena, gpu->toolkit_major)}));
    void *workspace = gpu_allocate_in(arena, gpu, WORKSPACE_BYTES);
    CUBLAS(m, cublasCreate_v2, &m->handle);
    arena_defer(arena, destroy_handle, m);
    CUBLAS(m, cublasSetStream_v2, m->handle, gpu->stream);
    CUBLAS(m, cublasSetWorkspace_v2, m->handle, workspace, WORKSPACE_BYTES);
    gpu->multiplier = m;
}

/* The pedantic mode uses no tensor cores, and so no TF32, whatever the environment says. */
static const CublasState *in_mode(Gpu *gpu, bool uses_tensor_cores) {
    CublasState *m = gpu->multiplier;
    const CudaEnum mode = uses_tensor_cores
                              ? NV_CUBLAS_DEFAULT_MATH | NV_CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
                              : NV_CUBLAS_PEDANTIC_MATH;
    if (m->math_mode != mode) {
        CUBLAS(m, cublasSetMathMode, m->handle, mode);
        m->math_mode = mode;
    }
    return m;
}

CudaEnum nvidia_type(DType type) {
    static const CudaEnum types[TYPE_COUNT] = {
        [TYPE_FLOAT16] = NV_CUDA_R_16F, [TYPE_BFLOAT16] = NV_CUDA_R_16BF, [TYPE_FLOAT32] = NV_CUDA_R_32F,
        [TYPE_FLOAT64] = NV_CUDA_R_64F, [TYPE_COMPLEX64] = NV_CUDA_C_32F, [TYPE_COMPLEX128] = NV_CUDA_C_64F};
    return types[type];
}

static CudaEnum transpose_flag(const CublasMatrix *matrix) {
    return matrix->is_transposed ? NV_CUBLAS_OP_T : NV_CUBLAS_OP_N;
}

enum { A, B, C };

/* cuBLAS is column-major, so it sees each matrix transposed. It is therefore asked for c' = b' a'. */
#define GEMM_SIZES m->handle, transpose_flag(&g->b), transpose_flag(&g->a), g->columns, g->rows, g->depth
#define STRIDES_OF(matrix) (matrix).leading_stride, (matrix).batch_stride
#define GEMM(function, Real)                                                                                      \
    CUBLAS(m, function, GEMM_SIZES, &(Real){1}, x[B], STRIDES_OF(g->b), x[A], STRIDES_OF(g->a), &(Real){g->adds}, \
           x[C], STRIDES_OF(g->c), g->batch)
#define MIXED_GEMM(Real, computing)                                                                                   \
    CUBLAS(m, cublasGemmStridedBatchedEx_64, GEMM_SIZES, &(Real){1}, x[B], nvidia_type(type), STRIDES_OF(g->b), x[A], \
           nvidia_type(type), STRIDES_OF(g->a), &(Real){g->adds}, x[C], nvidia_type(g->c.start.type),                 \
           STRIDES_OF(g->c), g->batch, computing, NV_CUBLAS_GEMM_DEFAULT)

static void multiply(Gpu *gpu, const void *parameters, void *const *x) {
    const CublasGemm *g = parameters;
    const CublasState *m = in_mode(gpu, g->uses_tensor_cores);
    const DType type = g->a.start.type;
    if (!g->uses_tensor_cores) {
        type == TYPE_FLOAT32 ? GEMM(cublasSgemmStridedBatched_64, float) : GEMM(cublasDgemmStridedBatched_64, double);
    } else if (type == TYPE_FLOAT64) {
        MIXED_GEMM(double, NV_CUBLAS_COMPUTE_64F);
    } else {
        MIXED_GEMM(float, type == TYPE_FLOAT32 ? NV_CUBLAS_COMPUTE_32F_FAST_TF32 : NV_CUBLAS_COMPUTE_32F);
    }
}

void add_gemm(GpuCommands *c, CublasGemm gemm) {
    gpu_open_cublas(c->gpu);
    add_library_call(c, (LibraryCall){multiply, CLONE(c->arena, CublasGemm, &gemm)},
                     OPERANDS(gemm.a.start, gemm.b.start, gemm.c.start));
}

CudaEnum solver_operation(const Factorization *task, DType type) {
    return !task->is_adjoint ? NV_CUBLAS_OP_N : type_in(type, COMPLEXES) ? NV_CUBLAS_OP_C : NV_CUBLAS_OP_T;
}

#define TRSM(function, one)                                                                                            \
    CUBLAS(m, function, m->handle, NV_CUBLAS_SIDE_LEFT,                                                                \
           t->task.above ? NV_CUBLAS_FILL_MODE_UPPER : NV_CUBLAS_FILL_MODE_LOWER, solver_operation(&t->task, t->type), \
           NV_CUBLAS_DIAG_NON_UNIT, t->rows, t->width, (const void *)(one), x[A], t->rows, x[B], t->rows)

static void substitute(Gpu *gpu, const void *parameters, void *const *x) {
    static const _Alignas(16) float single_one[] = {1, 0};
    static const _Alignas(16) double double_one[] = {1, 0};
    const CublasTrsm *t = parameters;
    const CublasState *m = in_mode(gpu, type_real_part(t->type) == TYPE_FLOAT64);
    if (type_in(t->type, COMPLEXES)) {
        t->type == TYPE_COMPLEX64 ? TRSM(cublasCtrsm_v2, single_one) : TRSM(cublasZtrsm_v2, double_one);
    } else {
        t->type == TYPE_FLOAT32 ? TRSM(cublasStrsm_v2, single_one) : TRSM(cublasDtrsm_v2, double_one);
    }
}

/* A large solve may allocate memory of its own, which a graph cannot capture. */
void add_trsm(GpuCommands *c, CublasTrsm trsm, GpuOperand a, GpuOperand b) {
    gpu_open_cublas(c->gpu);
    add_library_call(c, (LibraryCall){substitute, CLONE(c->arena, CublasTrsm, &trsm), .is_immediate = true},
                     OPERANDS(a, b));
}
