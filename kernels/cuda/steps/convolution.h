/* What the ways to plan a convolution share. */
#ifndef GTAPE_KERNELS_CUDA_STEPS_CONVOLUTION_H
#define GTAPE_KERNELS_CUDA_STEPS_CONVOLUTION_H

#include "kernels/cuda/command.h"

typedef struct ConvolutionOperands {
    View image;  /* x or dx */
    View filter; /* w or dw */
    View result; /* y or dy */
} ConvolutionOperands;

static inline ConvolutionOperands convolution_operands(const Step *step) {
    const ConvolutionMode mode = step->convolution->mode;
    return (ConvolutionOperands){mode == CONVOLVE_TO_INPUT ? *step->outputs : step->inputs[0],
                                 mode == CONVOLVE_TO_FILTER ? *step->outputs : step->inputs[1],
                                 mode == CONVOLVE_FORWARD ? *step->outputs : step->inputs[mode == CONVOLVE_TO_FILTER]};
}

/* Adds nothing and returns false if cuDNN is missing, lacks this convolution, or fails its trial. */
bool convolves_with_cudnn(GpuCommands *c, const Step *step);

#endif
