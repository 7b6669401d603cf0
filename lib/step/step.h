/* Steps: the few kinds of work that a device does. All sizes are known, and no step's output is empty. */
#ifndef GTAPE_STEP_STEP_H
#define GTAPE_STEP_STEP_H

#include "step/factorization.h"
#include "step/random.h"
#include "step/scalar.h"
#include "step/view.h"

/* Operands are dense unless said otherwise. */
typedef enum {
    /* A `Map`. All operands are strided, and have one shape. An output may lie exactly over an input that no
     * later instruction reads. */
    STEP_MAP,
    /* a [..., m, k] and b [..., k, n] give [..., m, n]. Inputs are strided, with rows or columns contiguous.
     * On the CPU a third input, shaped like the output and contiguous along n, is added to it. */
    STEP_MATMUL,
    /* A `Convolution`. */
    STEP_CONVOLUTION,
    /* A `Pooling`. */
    STEP_POOLING,
    /* table [batch, outer, rows, inner] and indices [batch, n] give [batch, outer, n, inner]. */
    STEP_GATHER,
    /* updates [n, inner] and indices [n] give [rows, inner], combined by `combiner`. A negative index drops its update.
     */
    STEP_SCATTER,
    /* [outer, n, inner] gives its running totals along n, by `combiner`. */
    STEP_SCAN,
    /* [outer, n] gives the int64 positions [outer, n] that put each row in falling order: stable, with NaNs first. */
    STEP_SORT,
    /* A `Factorization`. */
    STEP_FACTORIZATION,
    /* Complex [..., n] gives the discrete Fourier transform of each row, or with `is_inverse` its inverse. */
    STEP_FOURIER,
    /* A `RandomSpec`. */
    STEP_RANDOM,
    /* Gives the bytes of its input, as another type. */
    STEP_BITCAST,
    /* Fails with `complaint` unless its one boolean input is true. It has no output. */
    STEP_REQUIRE,
    /* The same, but it only warns, and only the first time. */
    STEP_EXPECT,
    /* `BatchTiles`. Its operands are whole buffers. Only the CPU has it. */
    STEP_BATCH_TILES,
    STEP_KINDS
} StepKind;

/* A product of several rows, or a forward convolution, with no more terms than this in each sum gives the same bits
 * however its rows are divided. */
enum { STEADY_TERMS = 47 };

/* Instruction i defines value i. The operand of a load is the number of an input. */
typedef struct Instruction {
    Scalar scalar;
    DType type;
    int operands[MAX_OPERANDS];
} Instruction;

/* What one output receives. A reduced output fills its buffer, and has stride 0 on the axes that it reduces.
 * On the CPU it may be float64 for a sum of float32. */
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
    CONVOLVE_FORWARD,   /* x and w give y */
    CONVOLVE_TO_INPUT,  /* dy and w give dx */
    CONVOLVE_TO_FILTER, /* x and dy give dw */
} ConvolutionMode;

/* The filter is [taps..., channels / groups, filters]. */
typedef struct Convolution {
    ConvolutionMode mode;
    Window window;
    int64_t filters;
    int64_t groups;
} Convolution;

/* Padding is never chosen or counted, and the first of equal maxima wins. */
typedef enum {
    POOL_MEAN,        /* x gives y */
    POOL_MEAN_SPREAD, /* dy gives dx */
    POOL_MAX_PICK,    /* x and v, shaped alike, give v where x is largest in each window */
    POOL_MAX_SPREAD,  /* x and dy give dx */
} PoolingMode;

typedef struct Pooling {
    PoolingMode mode;
    Window window;
} Pooling;

/* Maps, products, convolutions and poolings, which run once for each slice, in any order. They have buffers of their
 * own. One that stands for an outer buffer is the whole of that, or as many times smaller as there are slices. */
typedef struct BatchTiles {
    int count;
    struct Step *const *steps;
    int step_count;
    Buffer *const *buffers;
    int buffer_count;
    Buffer *const *outers;  /* by a buffer's id; NULL for scratch, which has */
    const int64_t *offsets; /* a place in */
    int64_t scratch_bytes;
    double *seconds; /* NULL, or where a run leaves each step's share of its time */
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
        BatchTiles *slices;
        Factorization factorization;
        RandomSpec draw;
        bool is_inverse;
        Reduction combiner;
        const char *complaint;
    };
} Step;

typedef VECTOR(Step *) Steps;

/* With all that it points to, but for its origin, its slices and what its views point to. */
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
