/* FFTs of any length in O(n log n), a row at a time and always in double precision. A length with only small factors
 * uses the Stockham algorithm. Any other uses Bluestein's, which turns it into a convolution of such a length. */
#include "kernels/cpu/kernels.h"

#include <math.h>
#include <string.h>

/* A pass of radix r costs r operations for each element, so beyond this radix Bluestein's algorithm is cheaper. */
enum { LARGEST_RADIX = 31 };

/* C's own complex type is avoided, because its multiplication calls a slow library function to handle infinities. */
typedef struct FftComplex {
    double re;
    double im;
} FftComplex;

static FftComplex sum(FftComplex a, FftComplex b) {
    return (FftComplex){a.re + b.re, a.im + b.im};
}

static FftComplex difference(FftComplex a, FftComplex b) {
    return (FftComplex){a.re - b.re, a.im - b.im};
}

static FftComplex product(FftComplex a, FftComplex b) {
    return (FftComplex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static FftComplex conjugate(FftComplex a) {
    return (FftComplex){a.re, -a.im};
}

static FftComplex times_minus_i(FftComplex a) {
    return (FftComplex){a.im, -a.re};
}

/* Returns exp(-2 pi i k / n), which is exact at multiples of a quarter turn. */
static FftComplex root_of_unity(int64_t k, int64_t n) {
    const double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
    FftComplex root = {cos(angle), -sin(angle)};
    for (int64_t quarter = 0; quarter < 4 * k / n; quarter++) {
        root = times_minus_i(root);
    }
    return root;
}

/* Returns the radix of the next pass, or 0 if the length has no small factor. */
static int radix_for(int64_t length) {
    for (int radix = 2; radix <= LARGEST_RADIX; radix++) {
        if (length % radix == 0) {
            return length % 4 == 0 ? 4 : radix;
        }
    }
    return 0;
}

static bool has_only_small_factors(int64_t length) {
    while (radix_for(length)) {
        length /= radix_for(length);
    }
    return length == 1;
}

typedef struct FftPlan {
    int64_t length;
    int64_t padded;     /* the length that the passes work on */
    FftComplex *roots;  /* the `padded` roots of unity (twiddle factors) */
    FftComplex *chirp;  /* Bluestein's chirp, or NULL if the two lengths are equal */
    FftComplex *filter; /* the FFT of the conjugated chirp, divided by `padded` */
    int parts;
} FftPlan;

/* A butterfly sets `y` to the DFT of `radix` points of `x` that lie `gap` apart. */
static void butterfly_of_four(const FftComplex *x, int64_t gap, FftComplex *y) {
    const FftComplex even = sum(x[0], x[2 * gap]);
    const FftComplex odd = sum(x[gap], x[3 * gap]);
    const FftComplex across = difference(x[0], x[2 * gap]);
    const FftComplex down = times_minus_i(difference(x[gap], x[3 * gap]));
    y[0] = sum(even, odd);
    y[1] = sum(across, down);
    y[2] = difference(even, odd);
    y[3] = difference(across, down);
}

static void butterfly_of_any(const FftComplex *x, int64_t gap, FftComplex *y, int radix, const FftComplex *roots) {
    for (int k = 0; k < radix; k++) {
        y[k] = x[0];
        for (int j = 1, power = k; j < radix; j++, power += power + k < radix ? k : k - radix) {
            y[k] = sum(y[k], power ? product(x[j * gap], roots[power * gap]) : x[j * gap]);
        }
    }
}

/* Splits `stride` interleaved transforms into `radix` times as many, each that much shorter. */
static void pass(const FftPlan *t, const FftComplex *from, FftComplex *to, int64_t stride, int radix) {
    const int64_t gap = t->padded / radix;
    FftComplex y[LARGEST_RADIX];
    for (int64_t start = 0; start < gap; start += stride) {
        for (int64_t i = 0; i < stride; i++) {
            if (radix == 4) {
                butterfly_of_four(from + start + i, gap, y);
            } else {
                butterfly_of_any(from + start + i, gap, y, radix, t->roots);
            }
            for (int k = 0; k < radix; k++) {
                to[start * radix + k * stride + i] = k && start ? product(y[k], t->roots[k * start]) : y[k];
            }
        }
    }
}

/* `row` has room for twice the padded length; the second half is scratch. */
static void transform_padded(const FftPlan *t, FftComplex *row) {
    FftComplex *from = row;
    FftComplex *to = row + t->padded;
    for (int64_t stride = 1; stride < t->padded;) {
        const int radix = radix_for(t->padded / stride);
        pass(t, from, to, stride, radix);
        stride *= radix;
        FftComplex *const spent = from;
        from = to;
        to = spent;
    }
    if (from != row) {
        memcpy(row, from, t->padded * sizeof(FftComplex));
    }
}

/* Bluestein's algorithm: since 2 j k = j^2 + k^2 - (k - j)^2, a DFT is a multiplication by a chirp, a convolution with
 * the chirp's conjugate, and another multiplication by the chirp. */
static void transform_by_bluestein(const FftPlan *t, FftComplex *row) {
    for (int64_t i = 0; i < t->padded; i++) {
        row[i] = i < t->length ? product(row[i], t->chirp[i]) : (FftComplex){0, 0};
    }
    transform_padded(t, row);
    for (int64_t i = 0; i < t->padded; i++) {
        row[i] = conjugate(product(row[i], t->filter[i]));
    }
    transform_padded(t, row);
    for (int64_t i = 0; i < t->length; i++) {
        row[i] = product(conjugate(row[i]), t->chirp[i]);
    }
}

static void prepare_chirp(Arena *arena, FftPlan *t) {
    t->chirp = NEW_ARRAY(arena, FftComplex, t->length);
    t->filter = NEW_ARRAY(arena, FftComplex, 2 * t->padded);
    for (int64_t i = 0, square = 0; i < t->length; square = (square + 2 * i++ + 1) % (2 * t->length)) {
        t->chirp[i] = root_of_unity(square, 2 * t->length);
        t->filter[i] = (FftComplex){t->chirp[i].re / (double)t->padded, -t->chirp[i].im / (double)t->padded};
        t->filter[(t->padded - i) % t->padded] = t->filter[i];
    }
    transform_padded(t, t->filter);
}

static void load_row(View x, int64_t index, int64_t length, FftComplex *row) {
    const char *data = view_data(x) + index * length * type_size(view_type(x));
    if (view_type(x) == TYPE_COMPLEX128) {
        memcpy(row, data, length * sizeof(FftComplex));
        return;
    }
    for (int64_t i = 0; i < length; i++) {
        float parts[2];
        memcpy(parts, data + i * sizeof parts, sizeof parts);
        row[i] = (FftComplex){parts[0], parts[1]};
    }
}

/* The inverse transform is the forward one read backwards and divided by the length. */
static void store_row(View y, int64_t index, int64_t length, const FftComplex *row, bool is_inverse) {
    for (int64_t i = 0, at = index * length; i < length; i++, at++) {
        FftComplex z = row[is_inverse && i ? length - i : i];
        z = is_inverse ? (FftComplex){z.re / (double)length, z.im / (double)length} : z;
        if (view_type(y) == TYPE_COMPLEX128) {
            ((FftComplex *)y.buffer->data)[at] = z;
        } else {
            ((float *)y.buffer->data)[2 * at] = (float)z.re;
            ((float *)y.buffer->data)[2 * at + 1] = (float)z.im;
        }
    }
}

static void transform_part(const void *job, int64_t part, int thread) {
    const Run *run = job;
    const Step *step = run->launch->step;
    const FftPlan *t = run->launch->state;
    const int64_t rows = view_count(*step->outputs) / t->length;
    FftComplex *row = (FftComplex *)run->workspace + part * 2 * t->padded;
    for (int64_t index = share_start(rows, t->parts, part); index < share_start(rows, t->parts, part + 1); index++) {
        load_row(step->inputs[0], index, t->length, row);
        (t->chirp ? transform_by_bluestein : transform_padded)(t, row);
        store_row(*step->outputs, index, t->length, row, step->is_inverse);
    }
}

static void run_fourier(const Launch *launch, char *workspace) {
    const FftPlan *t = launch->state;
    pool_run(cpu_of(launch)->pool, t->parts, transform_part, &(Run){launch, workspace});
}

static int64_t padded_length(int64_t length) {
    if (has_only_small_factors(length)) {
        return length;
    }
    int64_t padded = 1;
    while (padded < 2 * length - 1) {
        padded *= 2;
    }
    return padded;
}

void prepare_fourier(Arena *arena, Launch *launch) {
    enum { OPERATIONS = 32, TABLES = 4 }; /* for each element, roughly */
    const View y = *launch->step->outputs;
    FftPlan *t = NEW(arena, FftPlan);
    t->length = size_from_end(y.shape, 1);
    t->padded = padded_length(t->length);
    t->parts = (int)min_i64(threads_for(cpu_of(launch), OPERATIONS * (double)view_count(y)), view_count(y) / t->length);
    launch->workspace_bytes = t->parts * 2 * t->padded * (int64_t)sizeof(FftComplex);
    require_memory(arena, "the transform", launch->workspace_bytes + TABLES * t->padded * (int64_t)sizeof(FftComplex));
    t->roots = NEW_ARRAY(arena, FftComplex, t->padded);
    for (int64_t k = 0; k < t->padded; k++) {
        t->roots[k] = root_of_unity(k, t->padded);
    }
    if (t->padded != t->length) {
        prepare_chirp(arena, t);
    }
    launch->state = t;
    launch->run = run_fourier;
}
