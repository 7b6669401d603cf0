/* A convolution or one of its gradients, with copies of its descriptors. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUDNN_CONVOLUTION_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUDNN_CONVOLUTION_H

#include "tests/cuda/doubles/cudnn/descriptors.h"
#include "tests/cuda/doubles/library/routine.h"

/* The roles are those of the forward pass. Each pass computes one of the three from the other two. */
typedef enum { INPUT, FILTER, OUTPUT, ROLES } Role;

typedef struct {
    Routine routine;
    Role result;
    CudaEnum algorithm;
    struct cudnnConvolutionStruct settings;
    Array arrays[ROLES];
    const void *starts[ROLES];
    double alpha, beta;
} Convolution;

/* Checks that the descriptors agree, and that the algorithm supports them. */
CudaEnum check_convolution(const Convolution *convolution);

void compute_convolution(const void *arguments);

#endif
