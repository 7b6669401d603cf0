/* Constants that the host's code and the GPU's code must agree on. */
#ifndef GTAPE_KERNELS_CUDA_BLOCK_H
#define GTAPE_KERNELS_CUDA_BLOCK_H

enum {
    BLOCK_THREADS = 256,
    TILE_SIDE = 16, /* of the square that a block takes in a transposition */
    MAX_LANES = 4,  /* the elements that a thread takes at once, or just one if they are complex */
};

/* HERMITIAN_PART is the lower triangle, with a real diagonal. */
typedef enum { WHOLE_MATRIX, HERMITIAN_PART, UPPER_PART } MatrixPart;

#endif
