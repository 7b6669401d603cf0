/* The calls of the three passes. */
#include "tests/cuda/doubles/cudnn/convolution.h"

enum { ARRAY_ALIGNMENT = 16 };

static CudaEnum describe(Convolution *convolution, cudnnTensorDescriptor_t input, cudnnFilterDescriptor_t filter,
                         cudnnTensorDescriptor_t output, cudnnConvolutionDescriptor_t settings) {
    if (!input || !filter || !output || !settings) {
        return REFUSE(CUDNN_STATUS_BAD_PARAM, "a descriptor is null");
    }
    convolution->arrays[INPUT] = input->array;
    convolution->arrays[FILTER] = filter->array;
    convolution->arrays[OUTPUT] = output->array;
    convolution->settings = *settings;
    return check_convolution(convolution);
}

static size_t needed_workspace(const Convolution *convolution) {
    const bool needs_none =
        convolution->result == OUTPUT && convolution->algorithm == NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    return needs_none ? 0 : workspace_size_for(elements_of(&convolution->arrays[convolution->result]));
}

static CudaEnum submit_convolution(cudnnHandle_t handle, Convolution *convolution, const void *alpha, const void *beta,
                                   void *workspace, size_t workspace_size) {
    RETURN_IF_FAILED(check_host_memory(alpha, "alpha"));
    RETURN_IF_FAILED(check_host_memory(beta, "beta"));
    RETURN_IF_FAILED(check_workspace_size(workspace_size, needed_workspace(convolution)));
    convolution->alpha = creal(load_element(convolution->settings.compute_type, alpha, 0)) * wrongness();
    convolution->beta = creal(load_element(convolution->settings.compute_type, beta, 0));
    static const char *const names[ROLES] = {"the input", "the filter", "the output"};
    for (Role role = 0; role < ROLES; role++) {
        const Array *array = &convolution->arrays[role];
        add_region(&convolution->routine,
                   (Region){names[role], role == convolution->result ? IS_WRITTEN : IS_READ, convolution->starts[role],
                            elements_of(array) * element_size(array->type), ARRAY_ALIGNMENT});
    }
    add_workspace(&convolution->routine, workspace, workspace_size);
    return submit_routine((const Handle *)handle, &convolution->routine, sizeof *convolution);
}

/* Each operand is the type of a descriptor and a name: input, filter or output. */
#define DEFINE_PASS(Pass, role, First, first, Second, second, Result, last)                                           \
    CudaEnum cudnnGetConvolution##Pass##WorkspaceSize(cudnnHandle_t handle, First first, Second second,               \
                                                      cudnnConvolutionDescriptor_t settings, Result last,             \
                                                      CudaEnum algorithm, size_t *size) {                             \
        ENTER_LIBRARY(handle, NEEDS_CONTEXT);                                                                         \
        Convolution convolution = {.result = role, .algorithm = algorithm};                                           \
        RETURN_IF_FAILED(describe(&convolution, input, filter, output, settings));                                    \
        *size = needed_workspace(&convolution);                                                                       \
        return CUDNN_STATUS_SUCCESS;                                                                                  \
    }                                                                                                                 \
    CudaEnum cudnnConvolution##Pass(cudnnHandle_t handle, const void *alpha, First first, const void *first##_start,  \
                                    Second second, const void *second##_start, cudnnConvolutionDescriptor_t settings, \
                                    CudaEnum algorithm, void *workspace, size_t workspace_size, const void *beta,     \
                                    Result last, void *last##_start) {                                                \
        ENTER_LIBRARY(handle, NEEDS_CONTEXT);                                                                         \
        Convolution convolution = {                                                                                   \
            {.compute = compute_convolution}, role, algorithm, .starts = {input_start, filter_start, output_start}};  \
        RETURN_IF_FAILED(describe(&convolution, input, filter, output, settings));                                    \
        return submit_convolution(handle, &convolution, alpha, beta, workspace, workspace_size);                      \
    }

DEFINE_PASS(Forward, OUTPUT, cudnnTensorDescriptor_t, input, cudnnFilterDescriptor_t, filter, cudnnTensorDescriptor_t,
            output)
DEFINE_PASS(BackwardData, INPUT, cudnnFilterDescriptor_t, filter, cudnnTensorDescriptor_t, output,
            cudnnTensorDescriptor_t, input)
DEFINE_PASS(BackwardFilter, FILTER, cudnnTensorDescriptor_t, input, cudnnTensorDescriptor_t, output,
            cudnnFilterDescriptor_t, filter)
