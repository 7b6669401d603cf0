/* Which convolutions are well formed, and which of them each algorithm takes when the channels are last. */
#include "tests/cuda/doubles/cudnn/convolution.h"

static CudaEnum check_channels(const Array *arrays, int groups) {
    if (arrays[INPUT].count != arrays[OUTPUT].count ||
        arrays[INPUT].channels != (int64_t)arrays[FILTER].channels * groups ||
        arrays[OUTPUT].channels != arrays[FILTER].count || arrays[FILTER].count % groups != 0) {
        return REFUSE(CUDNN_STATUS_BAD_PARAM, "the batches, channels and groups do not agree");
    }
    return CUDNN_STATUS_SUCCESS;
}

static CudaEnum check_side(Axis axis, int input, int filter, int output) {
    const int64_t slack = input + 2 * (int64_t)axis.pad - ((int64_t)(filter - 1) * axis.dilation + 1);
    const long long expected = slack < 0 ? 0 : 1 + slack / axis.stride;
    if (output != expected) {
        return REFUSE(CUDNN_STATUS_BAD_PARAM, "a side of the output is %d, and should be %lld", output, expected);
    }
    return CUDNN_STATUS_SUCCESS;
}

static CudaEnum check_form(const Array *arrays, const struct cudnnConvolutionStruct *settings) {
    for (Role role = 0; role < ROLES; role++) {
        if (arrays[role].rank == 0 || arrays[role].rank != settings->rank || arrays[role].type != arrays[INPUT].type) {
            return REFUSE(CUDNN_STATUS_BAD_PARAM, "a descriptor is not set, or the ranks or types differ");
        }
    }
    for (int i = 0; i < SPATIAL_AXES; i++) {
        RETURN_IF_FAILED(
            check_side(settings->axes[i], arrays[INPUT].sides[i], arrays[FILTER].sides[i], arrays[OUTPUT].sides[i]));
    }
    return check_channels(arrays, settings->groups);
}

static CudaEnum check_choices(const Convolution *convolution) {
    const CudaEnum type = convolution->arrays[INPUT].type;
    if (convolution->settings.compute_type != (type == NV_CUDA_R_64F ? type : NV_CUDA_R_32F)) {
        return REFUSE(CUDNN_STATUS_NOT_SUPPORTED, "the compute type must be double for doubles, and otherwise float");
    }
    const bool is_modelled =
        convolution->result == OUTPUT  ? convolution->algorithm <= NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM
        : convolution->result == INPUT ? convolution->algorithm == NV_CUDNN_CONVOLUTION_BWD_DATA_ALGO_1
                                       : convolution->algorithm == NV_CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
    if (!is_modelled) {
        return REFUSE(CUDNN_STATUS_NOT_SUPPORTED, "algorithm %u is not deterministic, or not modelled",
                      convolution->algorithm);
    }
    return CUDNN_STATUS_SUCCESS;
}

static bool is_supported(const Convolution *convolution) {
    const CudaEnum type = convolution->arrays[INPUT].type;
    const bool is_planar = convolution->settings.rank == 4;
    const Axis *axes = convolution->settings.axes;
    if (type == NV_CUDA_R_16BF && card_architecture() < OLDEST_BFLOAT16_ARCHITECTURE) {
        return false;
    }
    if (convolution->result != OUTPUT) {
        return type != NV_CUDA_R_64F;
    }
    if (convolution->algorithm == NV_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) {
        return is_planar && type != NV_CUDA_R_64F;
    }
    return axes[0].dilation == 1 && axes[1].dilation == 1 && axes[2].dilation == 1 &&
           (is_planar || type != NV_CUDA_R_64F);
}

CudaEnum check_convolution(const Convolution *convolution) {
    RETURN_IF_FAILED(check_form(convolution->arrays, &convolution->settings));
    RETURN_IF_FAILED(check_choices(convolution));
    /* Asking is no mistake, so this makes no complaint. */
    return is_supported(convolution) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}
