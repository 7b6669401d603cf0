/* The sizes that the kernels and their launches agree on. */
#ifndef GTAPE_KERNELS_CUDA_BLOCK_H
#define GTAPE_KERNELS_CUDA_BLOCK_H

enum {
    BLOCK_THREADS = 256,
    MOST_LANES = 4, /* elements that a thread takes at once; one, if they are complex */
};

#endif
