/* Steps are the low-level representation that graphs are lowered to: the few kinds of work that a device has kernels
 * for. All sizes are known, and no step has an empty output. verify_operands.c checks what is promised here. */
#ifndef GTAPE_STEP_STEP_H
#define GTAPE_STEP_STEP_H

#include "step/factorization.h"
#include "step/random.h"
#include "step/scalar.h"
#include "step/view.h"

/* Operands are dense, which means contiguous in C order, unless their kind says otherwise. */
typedef enum {
    /* Runs a `Map`: fused elementwise code, with optional reductions. All operands have one shape, and may be strided.
     * An output may share its memory with an input that no later instruction reads. */
    STEP_MAP,
    /* Multiplies a [..., m, k] by b [..., k, n] to give [..., m, n]. The inputs may be strided, but have contiguous
     * rows or columns. An optional third input, the epilogue, is added to the result. It has the shape of the output,
     * and is contiguous along n. The factors of a float32 result may both have one of the device's `narrow_factors`. */
    STEP_MATMUL,
    /* Runs a `Convolution`, or one of its two gradients. Its operands may all be of one of the `narrow_convolutions`.
     */
    STEP_CONVOLUTION,
    /* Runs a `Pooling`, or its gradient. */
    STEP_POOLING,
    /* Looks up int64 indices [batch, n] in a table [batch, outer, rows, inner], to give [batch, outer, n, inner]. */
    STEP_GATHER,
    /* Combines updates [n, inner] into the rows of [rows, inner] that int64 indices [n] name, by `combiner`. An update
     * with a negative index is skipped. */
    STEP_SCATTER,
    /* Takes the operands of a scatter, and changes only the named rows of its output, in place. REDUCE_SUM adds the
     * updates to them, and with REDUCE_NONE a row becomes its last update. The passes assume that no step reads its
     * output, so this one is never part of a plan. */
    STEP_PATCH,
    /* Runs a `Resampling`. */
    STEP_RESAMPLING,
    /* Gives the cumulative reduction of [outer, n, inner] along n, by `combiner`. */
    STEP_SCAN,
    /* Gives the int64 positions [outer, k] of the k largest elements in each row of [outer, n], in descending order. It
     * is stable, and puts NaNs first. */
    STEP_SORT,
    /* Runs a `Factorization` on each matrix of a batch. */
    STEP_FACTORIZATION,
    /* Gives the discrete Fourier transform of complex [outer, n, inner] along n, or with `is_inverse` the inverse
     * transform. n has only small factors (fourier.h). If inner is 1, the input may be real, or the output may be the
     * real part alone. The other operand then has only the first n / 2 + 1 elements of each line, and in an inverse
     * transform those that have a mirror image are doubled. */
    STEP_FOURIER,
    /* Gives the random numbers that a `RandomSpec` describes. */
    STEP_RANDOM,
    /* Gives the bytes of its input, as another type. */
    STEP_BITCAST,
    /* Fails with `complaint` unless its one boolean input is true. It has no output. */
    STEP_REQUIRE,
    /* Warns with `complaint` the first time that its one boolean input is false. It has no output. */
    STEP_EXPECT,
    /* Runs `BatchTiles`. Its operands are whole buffers. It is made only for a device that has a kernel for it. */
    STEP_BATCH_TILES,
    /* Runs an `Attention`. Its inputs may be strided. It too is made only for a device that has a kernel for it. */
    STEP_ATTENTION,
    STEP_KINDS
} StepKind;

/* Kernels promise that a matmul of several rows, or a forward convolution, gives the same bits however its rows are
 * divided, as long as each sum has no more terms than this. Rematerialization relies on that. */
enum { TILE_INVARIANT_TERMS = 47 };

/* Map code is in SSA form: instruction i defines value i, and its operands are earlier values. The operand of a load is
 * the number of one of the step's inputs. */
typedef struct Instruction {
    Scalar scalar;
    DType type;
    int operands[MAX_OPERANDS];
} Instruction;

/* The value that one output of a map receives. A reduced output fills its buffer, and has stride 0 on the axes that it
 * reduces. Inside a batch tile, a sum of float32 may be stored as float64. */
typedef struct MapResult {
    int value;
    Reduction reduction;
} MapResult;

typedef struct Map {
    const Instruction *code;
    const MapResult *results;
    int length;
} Map;

/* At output position o, tap t of a window reads input position o * stride + t * dilation - pad. */
typedef struct WindowAxis {
    int64_t input;
    int64_t output;
    int64_t taps;
    int64_t stride;
    int64_t dilation;
    int64_t pad;
} WindowAxis;

enum { WINDOW_AXES = 3 };

/* A window over images [batch, depth, height, width, channels]. Axes that an op lacks have size 1. */
typedef struct Window {
    int64_t batch;
    int64_t channels;
    WindowAxis axes[WINDOW_AXES];
} Window;

typedef enum {
    CONVOLVE_FORWARD,   /* The image x and the filter w give y. */
    CONVOLVE_TO_INPUT,  /* The inputs dy and w give the gradient dx. */
    CONVOLVE_TO_FILTER, /* The inputs x and dy give the gradient dw. */
} ConvolutionMode;

/* The filter has the shape [taps..., channels / groups, filters]. */
typedef struct Convolution {
    ConvolutionMode mode;
    Window window;
    int64_t filters;
    int64_t groups;
} Convolution;

/* Padding is never chosen or counted, and the first of equal maxima wins. */
typedef enum {
    POOL_MEAN,        /* The image x gives the mean y of each window. */
    POOL_MEAN_SPREAD, /* The input dy gives the gradient dx of that mean. */
    POOL_MAX_PICK,    /* The inputs x and v have one shape, and give v where x is largest in each window. */
    POOL_MAX_SPREAD,  /* The inputs x and dy give the gradient dx of the maximum. */
} PoolingMode;

typedef struct Pooling {
    PoolingMode mode;
    Window window;
} Pooling;

/* From x [outer, n, inner], int64 pixels [samples, taps] and weights of that shape, it gives [outer, samples, inner].
 * Each sample is the weighted sum of the rows of x that its pixels name. */
typedef struct Resampling {
    bool is_transposed; /* x holds the samples, and each is added to the rows that it names, times their weights. */
    bool has_zero_rule;
} Resampling;

/* A run of maps, matmuls, convolutions and poolings that is executed once for each of `count` tiles of the batch, in
 * any order. These inner steps have buffers of their own. An inner buffer is either scratch, or stands for an outer
 * buffer: for all of it if their sizes are equal, and else for the current tile's part. */
typedef struct BatchTiles {
    int count;
    struct Step *const *steps;
    int step_count;
    Buffer *const *buffers;
    int buffer_count;
    Buffer *const *outers;  /* For each inner buffer, this is its outer buffer, or NULL for scratch. */
    const int64_t *offsets; /* For each scratch buffer, this is its offset within `scratch_bytes`. */
    int64_t scratch_bytes;
    double *seconds; /* If this is not NULL, a run stores the time of each inner step here. */
} BatchTiles;

typedef struct Step {
    StepKind kind;
    int input_count;
    int output_count;
    const Origin *origin;
    View *inputs;
    View *outputs;
    union {
        Map map;
        const Convolution *convolution;
        const Pooling *pooling;
        BatchTiles *tiles;
        const struct Attention *attention;
        Factorization factorization;
        Resampling resampling;
        RandomSpec random;
        bool is_inverse;
        Reduction combiner;
        const char *complaint;
    };
} Step;

typedef VECTOR(Step *) Steps;

/* Copies a step and its parameters. The copy shares the origin, any inner steps, and what the views point to. */
Step *step_copy(Arena *arena, const Step *step);

/* The operands are the inputs, and then the outputs. */
static inline int operand_count(const Step *step) {
    return step->input_count + step->output_count;
}

static inline View step_operand(const Step *step, int operand) {
    return operand < step->input_count ? step->inputs[operand] : step->outputs[operand - step->input_count];
}

static inline bool has_matmul_epilogue(const Step *step) {
    return step->kind == STEP_MATMUL && step->input_count == 3;
}

static inline bool has_a_group_for_each_channel(const Convolution *c) {
    return c->groups == c->window.channels && c->groups > 1;
}

static inline int64_t window_inputs(const Window *window) {
    return window->axes[0].input * window->axes[1].input * window->axes[2].input;
}

static inline int64_t window_outputs(const Window *window) {
    return window->axes[0].output * window->axes[1].output * window->axes[2].output;
}

static inline int64_t window_taps(const Window *window) {
    return window->axes[0].taps * window->axes[1].taps * window->axes[2].taps;
}

#endif
