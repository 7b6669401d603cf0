#include "kernels/cuda/cudnn.h"

#include "kernels/cuda/cublas.h"
#include "kernels/cuda/trial.h"

enum { MOST_DIMS = 2 + WINDOW_AXES, NO_ALGORITHM = -1 };

/* These algorithms are deterministic, and sum the products themselves. Winograd's method and FFTs would spread rounding
 * errors and NaNs to pixels that must be exact zeros. */
static const int ALGORITHMS[][CUDNN_CHOICES] = {
    [CONVOLVE_FORWARD] = {NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                          NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM},
    [CONVOLVE_TO_INPUT] = {NV_CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, NO_ALGORITHM},
    [CONVOLVE_TO_FILTER] = {NV_CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, NO_ALGORITHM},
};

typedef struct CudnnState {
    Gpu *gpu;
    const Cudnn *cudnn;
    cudnnHandle_t handle;
} CudnnState;

struct CudnnCall {
    const CudnnState *state;
    ConvolutionMode mode;
    DType type;
    CudaEnum algorithm;
    cudnnTensorDescriptor_t image;
    cudnnFilterDescriptor_t filter;
    cudnnTensorDescriptor_t result;
    cudnnConvolutionDescriptor_t window;
    size_t workspace_bytes;
};

static void check_cudnn(const CudnnState *s, CudaEnum status, const char *function) {
    if (status != NV_CUDNN_STATUS_SUCCESS) {
        gpu_fail(s->gpu, false, function, s->cudnn->cudnnGetErrorString(status));
    }
}

#define CUDNN(s, function, ...) check_cudnn(s, (s)->cudnn->function(__VA_ARGS__), #function)
#define DESTROY(s, function, object) gpu_check_release((s)->gpu, (object) ? (s)->cudnn->function(object) : 0, #function)

static void destroy_handle(void *resource) {
    const CudnnState *s = resource;
    gpu_settle(s->gpu);
    DESTROY(s, cudnnDestroy, s->handle);
}

static void *start_cudnn(Gpu *gpu) {
    Arena *arena = gpu->device.arena;
    CudnnState *s = CLONE(arena, CudnnState, (&(CudnnState){gpu, open_cudnn(arena)}));
    if (!s->cudnn) {
        return NULL;
    }
    /* cuDNN aborts the process if it cannot find the cuBLAS that it was built for. */
    const int major = (int)(s->cudnn->cudnnGetCudartVersion() / 1000);
    if (major != gpu->toolkit_major) {
        fail_as(arena, FAILURE_OF_DEVICE, "it was built for CUDA %d, and the toolkit is CUDA %d", major,
                gpu->toolkit_major);
    }
    gpu_open_cublas(gpu);
    CUDNN(s, cudnnCreate, &s->handle);
    arena_defer(arena, destroy_handle, s);
    CUDNN(s, cudnnSetStream, s->handle, gpu->stream);
    return s;
}

static const CudnnState *state_of(Gpu *gpu) {
    return optional_library(gpu, WITH_CUDNN, "cuDNN", start_cudnn);
}

bool gpu_has_cudnn(Gpu *gpu) {
    return state_of(gpu) != NULL;
}

static void destroy_descriptors(void *resource) {
    const CudnnCall *call = resource;
    DESTROY(call->state, cudnnDestroyTensorDescriptor, call->image);
    DESTROY(call->state, cudnnDestroyFilterDescriptor, call->filter);
    DESTROY(call->state, cudnnDestroyTensorDescriptor, call->result);
    DESTROY(call->state, cudnnDestroyConvolutionDescriptor, call->window);
}

static CudaEnum cudnn_type(DType type) {
    static const CudaEnum types[TYPE_COUNT] = {[TYPE_FLOAT16] = NV_CUDNN_DATA_HALF,
                                               [TYPE_BFLOAT16] = NV_CUDNN_DATA_BFLOAT16,
                                               [TYPE_FLOAT32] = NV_CUDNN_DATA_FLOAT,
                                               [TYPE_FLOAT64] = NV_CUDNN_DATA_DOUBLE};
    return types[type];
}

/* cuDNN lists the channels second, wherever they lie. */
static bool describe_images(const CudnnCall *call, cudnnTensorDescriptor_t descriptor, const int *dims, int rank) {
    int strides[MOST_DIMS] = {dims[1], 1};
    for (int axis = rank - 1; axis >= 2; axis--) {
        strides[axis] = strides[0];
        strides[0] *= dims[axis];
    }
    return call->state->cudnn->cudnnSetTensorNdDescriptor(descriptor, cudnn_type(call->type), rank, dims, strides) ==
           NV_CUDNN_STATUS_SUCCESS;
}

/* Only CUDNN_FMA_MATH keeps cuDNN from rounding float32 to TF32. */
static CudaEnum math_type(const CudnnCall *call) {
    const bool uses_tensor_cores =
        call->type == TYPE_FLOAT32 ? gpu_uses_tf32(call->state->gpu) : call->type != TYPE_FLOAT64;
    return uses_tensor_cores ? NV_CUDNN_TENSOR_OP_MATH : NV_CUDNN_FMA_MATH;
}

static bool describe(const CudnnCall *call, const Convolution *n) {
    const Cudnn *cudnn = call->state->cudnn;
    const WindowAxis *first = n->window.axes;
    const int count = WINDOW_AXES - (first->input == 1 && first->output == 1 && first->taps == 1);
    int image[MOST_DIMS] = {(int)n->window.batch, (int)n->window.channels};
    int filter[MOST_DIMS] = {(int)n->filters, (int)(n->window.channels / n->groups)};
    int result[MOST_DIMS] = {(int)n->window.batch, (int)n->filters};
    int pads[WINDOW_AXES];
    int strides[WINDOW_AXES];
    int dilations[WINDOW_AXES];
    for (int i = 0; i < count; i++) {
        const WindowAxis *axis = &n->window.axes[WINDOW_AXES - count + i];
        image[2 + i] = (int)axis->input;
        filter[2 + i] = (int)axis->taps;
        result[2 + i] = (int)axis->output;
        pads[i] = (int)axis->pad;
        strides[i] = (int)axis->stride;
        dilations[i] = (int)axis->dilation;
    }
    return describe_images(call, call->image, image, 2 + count) &&
           describe_images(call, call->result, result, 2 + count) &&
           !cudnn->cudnnSetFilterNdDescriptor(call->filter, cudnn_type(call->type), NV_CUDNN_TENSOR_NHWC, 2 + count,
                                              filter) &&
           !cudnn->cudnnSetConvolutionNdDescriptor(call->window, count, pads, strides, dilations,
                                                   NV_CUDNN_CROSS_CORRELATION, cudnn_type(type_widened(call->type))) &&
           !cudnn->cudnnSetConvolutionGroupCount(call->window, (int)n->groups) &&
           !cudnn->cudnnSetConvolutionMathType(call->window, math_type(call));
}

/* The question for the workspace is also how cuDNN says whether it has the algorithm for this problem. */
static bool measure_workspace(CudnnCall *c) {
    const Cudnn *cudnn = c->state->cudnn;
    cudnnHandle_t handle = c->state->handle;
    switch (c->mode) {
    case CONVOLVE_FORWARD:
        return !cudnn->cudnnGetConvolutionForwardWorkspaceSize(handle, c->image, c->filter, c->window, c->result,
                                                               c->algorithm, &c->workspace_bytes);
    case CONVOLVE_TO_INPUT:
        return !cudnn->cudnnGetConvolutionBackwardDataWorkspaceSize(handle, c->filter, c->result, c->window, c->image,
                                                                    c->algorithm, &c->workspace_bytes);
    default:
        return !cudnn->cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, c->image, c->result, c->window, c->filter,
                                                                      c->algorithm, &c->workspace_bytes);
    }
}

const CudnnCall *describe_for_cudnn(Arena *arena, Gpu *gpu, const CudnnConvolution *asked, int64_t most_bytes) {
    const int algorithm = ALGORITHMS[asked->convolution.mode][asked->choice];
    if (algorithm == NO_ALGORITHM) {
        return NULL;
    }
    const CudnnState *s = state_of(gpu);
    CudnnCall *call = CLONE(arena, CudnnCall, (&(CudnnCall){s, asked->convolution.mode, asked->type, algorithm}));
    arena_defer(arena, destroy_descriptors, call);
    CUDNN(s, cudnnCreateTensorDescriptor, &call->image);
    CUDNN(s, cudnnCreateFilterDescriptor, &call->filter);
    CUDNN(s, cudnnCreateTensorDescriptor, &call->result);
    CUDNN(s, cudnnCreateConvolutionDescriptor, &call->window);
    return describe(call, &asked->convolution) && measure_workspace(call) && call->workspace_bytes <= (size_t)most_bytes
               ? call
               : NULL;
}

static void convolve(Gpu *gpu, const void *parameters, void *const *addresses) {
    enum { X, W, Y, WORKSPACE };
    const CudnnCall *c = parameters;
    const CudnnState *s = c->state;
    const void *one = c->type == TYPE_FLOAT64 ? (const void *)&(double){1} : &(float){1};
    const void *zero = &(double){0};
    void *workspace = library_workspace(addresses[WORKSPACE]);
    switch (c->mode) {
    case CONVOLVE_FORWARD:
        CUDNN(s, cudnnConvolutionForward, s->handle, one, c->image, addresses[X], c->filter, addresses[W], c->window,
              c->algorithm, workspace, c->workspace_bytes, zero, c->result, addresses[Y]);
        break;
    case CONVOLVE_TO_INPUT:
        CUDNN(s, cudnnConvolutionBackwardData, s->handle, one, c->filter, addresses[W], c->result, addresses[Y],
              c->window, c->algorithm, workspace, c->workspace_bytes, zero, c->image, addresses[X]);
        break;
    case CONVOLVE_TO_FILTER:
        CUDNN(s, cudnnConvolutionBackwardFilter, s->handle, one, c->image, addresses[X], c->result, addresses[Y],
              c->window, c->algorithm, workspace, c->workspace_bytes, zero, c->filter, addresses[W]);
    }
}

void add_cudnn_call(GpuCommands *c, const CudnnCall *call, GpuOperand image, GpuOperand filter, GpuOperand result) {
    add_library_call(c, (LibraryCall){convolve, call},
                     OPERANDS(image, filter, result, reserve_for_library(c, call->workspace_bytes)));
}
