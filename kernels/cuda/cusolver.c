#include "kernels/cuda/cusolver.h"

#include "kernels/cuda/cublas.h"
#include "kernels/cuda/trial.h"

enum { INFO = SOLVER_ARRAYS, WORKSPACE };

typedef struct SolverState {
    Gpu *gpu;
    const Cusolver *cusolver;
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    char *host_workspace; /* All calls share it, as they run one after the other. */
    size_t host_bytes;
} SolverState;

typedef struct SolverCall {
    const SolverState *state;
    SolverTask task;
    size_t device_bytes;
    size_t host_bytes;
} SolverCall;

#define CUSOLVER(s, function, ...) gpu_check_numbered((s)->gpu, (s)->cusolver->function(__VA_ARGS__), #function)

static void destroy_handle(void *resource) {
    const SolverState *s = resource;
    gpu_settle(s->gpu);
    gpu_check_release(s->gpu, s->params ? s->cusolver->cusolverDnDestroyParams(s->params) : 0,
                      "cusolverDnDestroyParams");
    gpu_check_release(s->gpu, s->cusolver->cusolverDnDestroy(s->handle), "cusolverDnDestroy");
}

/* A new handle gives the same bits in every run. */
static void *start_cusolver(Gpu *gpu) {
    Arena *arena = gpu->device.arena;
    SolverState *s = CLONE(arena, SolverState, (&(SolverState){gpu, open_cusolver(arena, gpu->toolkit_major)}));
    if (!s->cusolver) {
        return NULL;
    }
    CUSOLVER(s, cusolverDnCreate, &s->handle);
    arena_defer(arena, destroy_handle, s);
    CUSOLVER(s, cusolverDnCreateParams, &s->params);
    CUSOLVER(s, cusolverDnSetStream, s->handle, gpu->stream);
    return s;
}

static SolverState *state_of(Gpu *gpu) {
    return optional_library(gpu, WITH_CUSOLVER, "cuSOLVER", start_cusolver);
}

bool gpu_has_cusolver(Gpu *gpu) {
    return state_of(gpu) != NULL;
}

/* These take the function's own arguments, and add those that all functions share. */
#define MEASURE(function, ...) \
    CUSOLVER(s, function##_bufferSize, s->handle, s->params, __VA_ARGS__, type, &call->device_bytes, &call->host_bytes)
#define SOLVE(function, ...)                                                                        \
    CUSOLVER(s, function, s->handle, s->params, __VA_ARGS__, type, library_workspace(x[WORKSPACE]), \
             call->device_bytes, s->host_workspace, call->host_bytes, x[INFO])
#define MEASURE_OR_SOLVE(function, ...) (x[INFO] ? SOLVE(function, __VA_ARGS__) : MEASURE(function, __VA_ARGS__))

#define ORGQR(function)                                                                         \
    (x[INFO]                                                                                    \
         ? CUSOLVER(s, function, s->handle, t->rows, t->columns, t->width, x[0], t->rows, x[1], \
                    library_workspace(x[WORKSPACE]), count, x[INFO])                            \
         : CUSOLVER(s, function##_bufferSize, s->handle, t->rows, t->columns, t->width, x[0], t->rows, x[1], &count))

static void call_orgqr(SolverCall *call, void *const *x) {
    const SolverState *s = call->state;
    const SolverTask *t = &call->task;
    int count = (int)(call->device_bytes / type_size(t->type));
    if (type_in(t->type, COMPLEXES)) {
        t->type == TYPE_COMPLEX64 ? ORGQR(cusolverDnCungqr) : ORGQR(cusolverDnZungqr);
    } else {
        t->type == TYPE_FLOAT32 ? ORGQR(cusolverDnSorgqr) : ORGQR(cusolverDnDorgqr);
    }
    call->device_bytes = (size_t)count * type_size(t->type);
}

static void call_gesvd(SolverCall *call, void *const *x) {
    const SolverState *s = call->state;
    const SolverTask *t = &call->task;
    const CudaEnum type = nvidia_type(t->type);
    const signed char job = (signed char)(t->width == 0 ? 'N' : t->width == t->columns ? 'S' : 'A');
    MEASURE_OR_SOLVE(cusolverDnXgesvd, job, job, t->rows, t->columns, type, x[0], t->rows,
                     nvidia_type(type_real_part(t->type)), x[1], type, x[2], t->rows, type, x[3], t->columns);
}

/* If the addresses are NULL, this only asks for the sizes of the workspaces. */
static void call_routine(SolverCall *call, void *const *x) {
    const SolverState *s = call->state;
    const SolverTask *t = &call->task;
    const CudaEnum type = nvidia_type(t->type);
    switch (t->routine) {
    case SOLVER_POTRF:
        MEASURE_OR_SOLVE(cusolverDnXpotrf, NV_CUBLAS_FILL_MODE_LOWER, t->rows, type, x[0], t->rows);
        break;
    case SOLVER_GETRF:
        x[INFO] ? SOLVE(cusolverDnXgetrf, t->rows, t->rows, type, x[0], t->rows, x[1])
                : MEASURE(cusolverDnXgetrf, t->rows, t->rows, type, x[0], t->rows);
        break;
    case SOLVER_GETRS:
        if (x[INFO]) {
            CUSOLVER(s, cusolverDnXgetrs, s->handle, s->params, t->operation, t->rows, t->width, type, x[0], t->rows,
                     x[1], type, x[2], t->rows, x[INFO]);
        }
        break;
    case SOLVER_GEQRF:
        MEASURE_OR_SOLVE(cusolverDnXgeqrf, t->rows, t->columns, type, x[0], t->rows, type, x[1]);
        break;
    case SOLVER_ORGQR:
        call_orgqr(call, x);
        break;
    case SOLVER_SYEVD:
        MEASURE_OR_SOLVE(cusolverDnXsyevd, t->width ? NV_CUSOLVER_EIG_MODE_VECTOR : NV_CUSOLVER_EIG_MODE_NOVECTOR,
                         NV_CUBLAS_FILL_MODE_LOWER, t->rows, type, x[0], t->rows, nvidia_type(type_real_part(t->type)),
                         x[1]);
        break;
    case SOLVER_GESVD:
        call_gesvd(call, x);
    }
}

static void solve(Gpu *gpu, const void *parameters, void *const *addresses) {
    SolverCall call = *(const SolverCall *)parameters;
    call_routine(&call, addresses);
}

void add_solver_call(GpuCommands *c, SolverTask task, const GpuOperand *arrays, int count) {
    SolverState *s = state_of(c->gpu);
    SolverCall *call = CLONE(c->arena, SolverCall, (&(SolverCall){s, task}));
    call_routine(call, (void *[MOST_LIBRARY_OPERANDS]){0});
    if (call->host_bytes > s->host_bytes) {
        s->host_workspace = arena_array(c->gpu->device.arena, 2 * call->host_bytes, 1);
        s->host_bytes = 2 * call->host_bytes;
    }
    GpuOperand operands[] = {[INFO] = task.info, [WORKSPACE] = reserve_for_library(c, call->device_bytes)};
    for (int i = 0; i < SOLVER_ARRAYS; i++) {
        operands[i] = i < count ? arrays[i] : number_operand(0);
    }
    add_library_call(c, (LibraryCall){solve, call, .is_immediate = true}, operands, LENGTH(operands));
}
