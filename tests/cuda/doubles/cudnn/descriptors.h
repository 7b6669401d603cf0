/* The cuDNN double's descriptors. They are plain host memory, and a rank of 0 means that one has not been set. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUDNN_DESCRIPTORS_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUDNN_DESCRIPTORS_H

#include "tests/cuda/doubles/library/elements.h"

enum { SPATIAL_AXES = 3 };

/* A packed array with its channels last. A 2-D one has a depth of 1. */
typedef struct {
    int rank;
    CudaEnum type;
    int count, channels, sides[SPATIAL_AXES];
} Array;

struct cudnnTensorStruct {
    Array array;
};

struct cudnnFilterStruct {
    Array array;
};

typedef struct {
    int pad, stride, dilation;
} Axis;

struct cudnnConvolutionStruct {
    int rank; /* of its arrays */
    CudaEnum compute_type, math;
    int groups;
    Axis axes[SPATIAL_AXES];
};

static inline int64_t positions_of(const Array *array) {
    return (int64_t)array->sides[0] * array->sides[1] * array->sides[2];
}

static inline int64_t elements_of(const Array *array) {
    return positions_of(array) * array->count * array->channels;
}

#endif
