/* The innermost loops, which vector/ compiles once for each instruction set. Strides count elements. */
#ifndef GTAPE_KERNELS_CPU_VECTOR_H
#define GTAPE_KERNELS_CPU_VECTOR_H

#include "step/step.h"

/* y[i] = f(a[i], b[i], c[i]). `y` may be exactly one of the others. */
typedef void (*Loop)(int64_t count, void *y, const void *a, const void *b, const void *c);

/* A two-dimensional piece of a tensor. */
typedef struct Tile {
    char *data;
    int64_t row_stride;
    int64_t column_stride;
} Tile;

typedef struct Reducer {
    DType total_type; /* of its accumulators: sums and products of 32-bit floats are kept in 64 bits */
    /* Sets accumulators to what reducing nothing gives. */
    void (*start)(void *accumulators, int64_t count);
    /* Takes dense rows of `values` into accumulators, which have stride 0 along what is reduced. */
    void (*take)(const Tile *accumulators, const void *values, int64_t rows, int64_t columns);
} Reducer;

typedef struct MapLoops {
    Loop scalars[SCALAR_COUNT][TYPE_COUNT]; /* by the type of the last operand */
    Loop casts[TYPE_COUNT][TYPE_COUNT];     /* from, to */
    Reducer reducers[REDUCE_COUNT][TYPE_COUNT];
    void (*copy)(const Tile *to, const Tile *from, int64_t rows, int64_t columns, int size);
} MapLoops;

/* The rows of a product that one call of `multiply` makes. */
enum { STRIP_ROWS = 6 };

/* Up to STRIP_ROWS rows of A, times packed panels of B. */
typedef struct Strip {
    Tile a;
    const void *panels;
    char *c[STRIP_ROWS];
    int rows;
    int64_t depth;
    int64_t columns;
    bool adds; /* to C, instead of replacing it */
} Strip;

/* Pixels along the width whose windows have the same taps inside the image. Offsets and steps count elements. */
typedef struct WindowRun {
    const int64_t *sources; /* for each tap, of the first pixel */
    const int64_t *weights; /* for each tap, in the filter */
    int64_t taps;
    int64_t pixels;
    int64_t source_step;
    int64_t target;
    int64_t target_step;
} WindowRun;

/* `x` and `y` are the images that a run's sources and target lie in. */
typedef void (*RunKernel)(const WindowRun *run, int64_t channels, void *x, void *other, void *y);

/* The kernels for one floating-point type. */
typedef struct RealKernels {
    int panel_width;
    void (*multiply)(const Strip *strip);
    /* Packs `depth` rows of B into panels [columns / panel_width][panel_depth][panel_width], padded with zeros. */
    void (*pack_panels)(void *panels, int64_t panel_depth, const Tile *b, int64_t depth, int64_t columns);
    /* Packs `depth` contiguous columns of A into strips [rows / STRIP_ROWS][strip_depth][STRIP_ROWS]. */
    void (*pack_strips)(void *strips, int64_t strip_depth, const Tile *a, int64_t depth, int64_t rows);

    RunKernel depthwise;                     /* sets y from x and the filter */
    RunKernel depthwise_filter;              /* adds to the filter's gradient, from x and y */
    RunKernel poolings[POOL_MAX_SPREAD + 1]; /* `other` is shaped like x: the values picked, or the sums spread */
} RealKernels;

#define DECLARE_ISA(isa)                   \
    extern const MapLoops map_loops_##isa; \
    extern const RealKernels floats_##isa; \
    extern const RealKernels doubles_##isa;

DECLARE_ISA(baseline)
DECLARE_ISA(avx2)
DECLARE_ISA(avx512)

#endif
