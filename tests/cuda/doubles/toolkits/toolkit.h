/* A release of the CUDA toolkit. Each library but the driver is linked with one. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_TOOLKITS_TOOLKIT_H
#define GTAPE_TESTS_CUDA_DOUBLES_TOOLKITS_TOOLKIT_H

typedef struct {
    int major;
    const int *architectures; /* ascending */
    int architecture_count;
} Toolkit;

extern const Toolkit toolkit;

#endif
