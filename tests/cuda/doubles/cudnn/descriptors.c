#include "tests/cuda/doubles/cudnn/descriptors.h"

#include <limits.h>
#include <stdlib.h>

enum { DEFAULT_MATH = 0 };

#define ANNOUNCE_DNN() RETURN_IF_FAILED(announce_call(__func__) ? CUDNN_STATUS_EXECUTION_FAILED : CUDNN_STATUS_SUCCESS)
#define ENTER_DESCRIPTOR(descriptor) \
    ANNOUNCE_DNN();                  \
    RETURN_IF_FAILED((descriptor) ? CUDNN_STATUS_SUCCESS : REFUSE(CUDNN_STATUS_BAD_PARAM, "the descriptor is null"))

#define DEFINE_LIFETIME(Kind, ...)                                                                \
    CudaEnum cudnnCreate##Kind##Descriptor(cudnn##Kind##Descriptor_t *descriptor) {               \
        ANNOUNCE_DNN();                                                                           \
        *descriptor = duplicate(&(struct cudnn##Kind##Struct){__VA_ARGS__}, sizeof **descriptor); \
        return CUDNN_STATUS_SUCCESS;                                                              \
    }                                                                                             \
    CudaEnum cudnnDestroy##Kind##Descriptor(cudnn##Kind##Descriptor_t descriptor) {               \
        ANNOUNCE_DNN();                                                                           \
        free(descriptor);                                                                         \
        return CUDNN_STATUS_SUCCESS;                                                              \
    }

DEFINE_LIFETIME(Tensor, .array.rank = 0)
DEFINE_LIFETIME(Filter, .array.rank = 0)
DEFINE_LIFETIME(Convolution, .math = DEFAULT_MATH, .groups = 1)

static CudaEnum read_type(CudaEnum dnn_type, CudaEnum *type) {
    static const CudaEnum pairs[][2] = {{NV_CUDNN_DATA_FLOAT, NV_CUDA_R_32F},
                                        {NV_CUDNN_DATA_DOUBLE, NV_CUDA_R_64F},
                                        {NV_CUDNN_DATA_HALF, NV_CUDA_R_16F},
                                        {NV_CUDNN_DATA_BFLOAT16, NV_CUDA_R_16BF}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (pairs[i][0] == dnn_type) {
            *type = pairs[i][1];
            return CUDNN_STATUS_SUCCESS;
        }
    }
    return REFUSE(CUDNN_STATUS_BAD_PARAM, "data type %u is unknown, or not modelled", dnn_type);
}

static CudaEnum check_rank(int rank) {
    return rank == 4 || rank == 5 ? CUDNN_STATUS_SUCCESS
                                  : REFUSE(CUDNN_STATUS_NOT_SUPPORTED, "a convolution has 2 or 3 spatial axes");
}

static CudaEnum set_array(Array *array, CudaEnum dnn_type, int rank, const int *sizes) {
    CudaEnum type;
    RETURN_IF_FAILED(read_type(dnn_type, &type));
    RETURN_IF_FAILED(check_rank(rank));
    int64_t elements = 1;
    for (int i = 0; i < rank; i++) {
        if (sizes[i] < 1) {
            return REFUSE(CUDNN_STATUS_BAD_PARAM, "dimension %d is %d", i, sizes[i]);
        }
        elements *= sizes[i];
        if (elements > INT_MAX) {
            return REFUSE(CUDNN_STATUS_NOT_SUPPORTED, "the array has 2^31 elements or more");
        }
    }
    *array = (Array){rank, type, sizes[0], sizes[1], {rank == 5 ? sizes[2] : 1, sizes[rank - 2], sizes[rank - 1]}};
    return CUDNN_STATUS_SUCCESS;
}

static bool is_packed_with_channels_last(int rank, const int *sizes, const int *strides) {
    bool is_packed = strides[1] == 1;
    int stride = sizes[1];
    for (int i = rank - 1; i >= 2; i--) {
        is_packed &= strides[i] == stride;
        stride *= sizes[i];
    }
    return is_packed && strides[0] == stride;
}

CudaEnum cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, CudaEnum type, int rank, const int *sizes,
                                    const int *strides) {
    ENTER_DESCRIPTOR(tensor);
    RETURN_IF_FAILED(set_array(&tensor->array, type, rank, sizes));
    if (!is_packed_with_channels_last(rank, sizes, strides)) {
        tensor->array.rank = 0;
        return REFUSE(CUDNN_STATUS_NOT_SUPPORTED, "only packed tensors with their channels last are modelled");
    }
    return CUDNN_STATUS_SUCCESS;
}

CudaEnum cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, CudaEnum type, CudaEnum format, int rank,
                                    const int *sizes) {
    ENTER_DESCRIPTOR(filter);
    if (format != NV_CUDNN_TENSOR_NHWC) {
        return REFUSE(CUDNN_STATUS_NOT_SUPPORTED, "only the format NHWC is modelled");
    }
    return set_array(&filter->array, type, rank, sizes);
}

CudaEnum cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convolution, int axis_count, const int *pads,
                                         const int *strides, const int *dilations, CudaEnum mode,
                                         CudaEnum compute_type) {
    ENTER_DESCRIPTOR(convolution);
    convolution->rank = 0;
    RETURN_IF_FAILED(check_rank(axis_count + 2));
    RETURN_IF_FAILED(read_type(compute_type, &convolution->compute_type));
    if (mode != NV_CUDNN_CROSS_CORRELATION) {
        return REFUSE(CUDNN_STATUS_NOT_SUPPORTED, "only cross-correlation is modelled");
    }
    convolution->axes[0] = (Axis){0, 1, 1};
    for (int i = 0; i < axis_count; i++) {
        if (pads[i] < 0 || strides[i] < 1 || dilations[i] < 1) {
            return REFUSE(CUDNN_STATUS_BAD_PARAM, "a pad is negative, or a stride or dilation is not positive");
        }
        convolution->axes[SPATIAL_AXES - axis_count + i] = (Axis){pads[i], strides[i], dilations[i]};
    }
    convolution->rank = axis_count + 2;
    return CUDNN_STATUS_SUCCESS;
}

CudaEnum cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convolution, int groups) {
    ENTER_DESCRIPTOR(convolution);
    if (groups < 1) {
        return REFUSE(CUDNN_STATUS_BAD_PARAM, "there are %d groups", groups);
    }
    convolution->groups = groups;
    return CUDNN_STATUS_SUCCESS;
}

CudaEnum cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution, CudaEnum math) {
    ENTER_DESCRIPTOR(convolution);
    if (math > NV_CUDNN_FMA_MATH) {
        return REFUSE(CUDNN_STATUS_BAD_PARAM, "math type %u is unknown", math);
    }
    convolution->math = math;
    return CUDNN_STATUS_SUCCESS;
}
