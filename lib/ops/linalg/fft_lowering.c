/* A Fourier step needs a length with small factors, and is fast when it has many lines that fit the cache. Bluestein's
 * algorithm and the four-step algorithm turn every other transform into such steps. */
#include "ops/linalg/fft_lowering.h"

#include "step/fourier.h"

enum {
    /* A kernel gives each line one lane of its vectors, so fewer lines than this leave most of it idle. */
    FEW_LINES = 8,
    /* A length below this is never split, and one above the next always is. */
    SHORTEST_SPLIT = 256,
    LONGEST_WHOLE = 8192,
};

static int last_axis(View x) {
    return x.shape->rank - 1;
}

static int64_t length_of(View x) {
    return size_from_end(x.shape, 1);
}

static const Shape *with_length(Arena *arena, const Shape *shape, int64_t length) {
    Shape *changed = CLONE(arena, Shape, shape);
    changed->dims[shape->rank - 1] = length;
    return changed;
}

static View first_of(Lowering *l, View x, int64_t count) {
    return view_sliced(l->arena, x, last_axis(x), 0, count, 1);
}

static View zero_padded(Lowering *l, View x, int64_t length) {
    const View padded = lower_buffer(l, BUFFER_SCRATCH, view_type(x), with_length(l->arena, x.shape, length));
    const View tail = view_sliced(l->arena, padded, last_axis(x), length_of(x), length - length_of(x), 1);
    lower_copy(l, first_of(l, padded, length_of(x)), x);
    lower_copy(l, tail, lower_filled(l, view_type(x), tail.shape, 0));
    return padded;
}

static bool suits_one_step(int64_t lines, int64_t length) {
    return has_only_small_factors(length) && length <= (lines < FEW_LINES ? SHORTEST_SPLIT - 1 : LONGEST_WHOLE);
}

static View add_fourier_step(Lowering *l, View x, int axis, bool is_inverse, DType type, const Shape *shape) {
    const int64_t outer = shape_span(x.shape, 0, axis);
    const int64_t inner = shape_span(x.shape, axis + 1, x.shape->rank);
    const View lines = lower_reshape(l, lower_dense(l, x), SHAPE(outer, x.shape->dims[axis], inner));
    const Step step = {STEP_FOURIER, .is_inverse = is_inverse};
    return lower_reshape(l, lower_step(l, step, &lines, 1, type, SHAPE(outer, shape->dims[axis], inner)), *shape);
}

/* A tensor that was transposed only to bring an axis to the back is transformed where it lies. */
static View in_one_step(Lowering *l, View x, bool is_inverse) {
    for (int axis = 0; axis < last_axis(x) && !view_is_dense(x) && !l->limits.fourier_needs_rows; axis++) {
        const View stored = view_swapped(l->arena, x, axis, last_axis(x));
        if (view_is_dense(stored) && shape_span(stored.shape, axis + 1, x.shape->rank) >= FEW_LINES) {
            const View y = add_fourier_step(l, stored, axis, is_inverse, view_type(x), stored.shape);
            return view_swapped(l->arena, y, axis, last_axis(x));
        }
    }
    return add_fourier_step(l, x, last_axis(x), is_inverse, view_type(x), x.shape);
}

static FftComplex turned(int64_t k, int64_t n, bool is_inverse) {
    return root_of_unity(is_inverse && k ? n - k : k, n);
}

/* Transforms complex lines whose length has only small factors. By the four-step algorithm, a long line is a matrix:
 * its columns are transformed, then it is multiplied by twiddle factors, its rows are transformed, and it is read by
 * columns. */
static View by_factors(Lowering *l, View x, bool is_inverse) {
    const int64_t length = length_of(x);
    const int64_t lines = view_count(x) / length;
    if (suits_one_step(lines, length)) {
        return in_one_step(l, x, is_inverse);
    }
    int64_t rows = 1;
    for (int64_t divisor = 2; divisor * divisor <= length; divisor++) {
        rows = length % divisor == 0 ? divisor : rows;
    }
    const int64_t columns = length / rows;
    Tensor *twiddles = tensor_new(l->arena, view_type(x), &SHAPE(rows, columns));
    for (int64_t i = 0; i < length; i++) {
        store_complex(twiddles->data, twiddles->type, i, turned(i / columns * (i % columns), length, is_inverse));
    }
    View y = lower_reshape(l, lower_dense(l, x), SHAPE(lines, rows, columns));
    y = view_swapped(l->arena, by_factors(l, view_swapped(l->arena, y, 1, 2), is_inverse), 1, 2);
    y = by_factors(l, LOWER_MAP(l, SCALAR_MUL, y, lower_constant(l, twiddles)), is_inverse);
    return lower_reshape(l, view_swapped(l->arena, y, 1, 2), *x.shape);
}

/* Returns the least number from `length` up that has no factor but 2, 3 and 5, for which passes are the cheapest. */
static int64_t fast_length(int64_t length) {
    int64_t best = INT64_MAX;
    for (int64_t fives = 1; fives < 2 * length; fives *= 5) {
        for (int64_t odd = fives; odd < 2 * length; odd *= 3) {
            int64_t candidate = odd;
            while (candidate < length) {
                candidate *= 2;
            }
            best = min_i64(best, candidate);
        }
    }
    return best;
}

/* A transform of `length` points, of which the first `inputs` are not zero and the first `outputs` are wanted. */
typedef struct PartialFft {
    int64_t length, inputs, outputs;
    bool is_inverse;
} PartialFft;

/* Returns exp(-pi i j^2 / length) for each j, or for an inverse transform its conjugate. */
static const Tensor *chirp_of(Arena *arena, const PartialFft *t) {
    Tensor *chirp = tensor_new(arena, TYPE_COMPLEX128, &SHAPE(t->length));
    for (int64_t j = 0, square = 0; j < t->length; square = (square + 2 * j++ + 1) % (2 * t->length)) {
        ((FftComplex *)chirp->data)[j] = turned(square, 2 * t->length, t->is_inverse);
    }
    return chirp;
}

static View rounded_constant(Lowering *l, DType type, const FftComplex *numbers, int64_t count) {
    Tensor *rounded = tensor_new(l->arena, type, &SHAPE(count));
    for (int64_t i = 0; i < count; i++) {
        store_complex(rounded->data, type, i, numbers[i]);
    }
    return lower_constant(l, rounded);
}

/* Returns the spectrum of the chirp's conjugate, laid around a circle on which no output meets an input twice. */
static const FftComplex *filter_of(Arena *arena, Device *folder, const PartialFft *t, const FftComplex *chirp,
                                   int64_t circle) {
    Tensor *filter = tensor_new(arena, TYPE_COMPLEX128, &SHAPE(circle));
    const double divisor = t->is_inverse ? (double)t->length : 1;
    for (int64_t lag = 1 - t->inputs; lag < t->outputs; lag++) {
        const FftComplex z = chirp[lag < 0 ? -lag : lag];
        ((FftComplex *)filter->data)[(circle + lag) % circle] = (FftComplex){z.re / divisor, -z.im / divisor};
    }
    Lowering now = {.arena = arena};
    const View spectrum = add_fourier_step(&now, lower_constant(&now, filter), 0, false, filter->type, &filter->shape);
    lowering_run(&now, folder);
    return spectrum.buffer->data;
}

/* Bluestein's algorithm: since 2 j k = j^2 + k^2 - (k - j)^2, a DFT is a multiplication by a chirp, a convolution with
 * the chirp's conjugate, and another multiplication by the chirp. */
static View by_bluestein(Lowering *l, Device *folder, View x, const PartialFft *t) {
    Arena *scratch = arena_child(l->arena);
    const int64_t circle = fast_length(t->inputs + t->outputs - 1);
    const FftComplex *exact = chirp_of(scratch, t)->data;
    const View chirp = rounded_constant(l, view_type(x), exact, t->length);
    const View filter = rounded_constant(l, view_type(x), filter_of(scratch, folder, t, exact, circle), circle);
    arena_free(scratch);
    View y = zero_padded(l, LOWER_MAP(l, SCALAR_MUL, x, first_of(l, chirp, t->inputs)), circle);
    y = by_factors(l, LOWER_MAP(l, SCALAR_MUL, by_factors(l, y, false), filter), true);
    return LOWER_MAP(l, SCALAR_MUL, first_of(l, y, t->outputs), first_of(l, chirp, t->outputs));
}

static View partial_transform(Lowering *l, Device *folder, View x, const PartialFft *t) {
    if (!has_only_small_factors(t->length)) {
        return by_bluestein(l, folder, x, t);
    }
    return first_of(l, by_factors(l, t->inputs < t->length ? zero_padded(l, x, t->length) : x, t->is_inverse),
                    t->outputs);
}

/* Doubles each frequency that stands for its mirror image too. */
static View with_mirrors(Lowering *l, View spectrum, int64_t length) {
    Tensor *weights = tensor_new(l->arena, view_type(spectrum), &SHAPE(length_of(spectrum)));
    for (int64_t k = 0; k < length_of(spectrum); k++) {
        store_complex(weights->data, weights->type, k, (FftComplex){k > 0 && 2 * k < length ? 2 : 1, 0});
    }
    return LOWER_MAP(l, SCALAR_MUL, spectrum, lower_constant(l, weights));
}

View lower_fourier(Lowering *l, Device *folder, View x, bool is_inverse, DType type, const Shape *shape) {
    const int64_t outputs = size_from_end(shape, 1);
    const PartialFft t = {max_i64(length_of(x), outputs), length_of(x), outputs, is_inverse};
    if (view_type(x) == type) {
        return partial_transform(l, folder, x, &t);
    }
    if (suits_one_step(shape_count(shape) / outputs, t.length)) {
        return add_fourier_step(l, x, last_axis(x), is_inverse, type, shape);
    }
    if (type_in(type, COMPLEXES)) {
        const View spectrum = partial_transform(l, folder, lower_cast(l, x, type), &t);
        return is_inverse ? with_mirrors(l, spectrum, t.length) : spectrum;
    }
    return lower_cast(l, partial_transform(l, folder, is_inverse ? with_mirrors(l, x, t.length) : x, &t), type);
}
