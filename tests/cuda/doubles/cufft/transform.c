/* Batches of Fourier transforms, as work on a stream. Each line is a column of a matrix. */
#include "tests/cuda/doubles/cufft/plan.h"
#include "tests/cuda/doubles/library/matrix.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Routine routine;
    Matrix input, output;
    int direction;
    int64_t length;
    double scale;
} Transform;

/* Transforms every `step`th value. `roots` has the powers of the root of unity of order `length * step`. */
static void fourier(const double complex *values, int64_t length, int64_t step, const double complex *roots,
                    double complex *sums) {
    if (length % 2 != 0) {
        for (int64_t k = 0; k < length; k++) {
            sums[k] = values[0];
            for (int64_t i = 1, power = k; i < length; i++, power += power + k < length ? k : k - length) {
                sums[k] += values[i * step] * roots[power * step];
            }
        }
        return;
    }
    const int64_t half = length / 2;
    fourier(values, half, 2 * step, roots, sums);
    fourier(values + step, half, 2 * step, roots, sums + half);
    for (int64_t k = 0; k < half; k++) {
        const double complex odd = sums[half + k] * roots[k * step];
        sums[half + k] = sums[k] - odd;
        sums[k] += odd;
    }
}

static bool must_be_real(const Transform *transform, int64_t bin) {
    return transform->input.type != transform->output.type && 2 * bin % transform->length == 0;
}

static double complex input_at(const Transform *transform, int64_t index, int64_t line) {
    if (index >= transform->input.rows) {
        return conj(element_at(&transform->input, transform->length - index, line));
    }
    const double complex value = element_at(&transform->input, index, line);
    return must_be_real(transform, index) && cimag(value) != 0 ? NAN : value;
}

static void compute_transform(const void *arguments) {
    const Transform *transform = arguments;
    const int64_t length = transform->length;
    double complex *roots = allocate(3 * length * sizeof *roots);
    double complex *values = roots + length;
    double complex *sums = values + length;
    for (int64_t i = 0; i < length; i++) {
        roots[i] = cexp(I * (2 * M_PI * transform->direction * i / length));
    }
    for (int64_t line = 0; line < transform->input.columns; line++) {
        for (int64_t i = 0; i < length; i++) {
            values[i] = input_at(transform, i, line);
        }
        fourier(values, length, 1, roots, sums);
        for (int64_t i = 0; i < transform->output.rows; i++) {
            set_element(&transform->output, i, line,
                        transform->scale * (must_be_real(transform, i) ? creal(sums[i]) : sums[i]));
        }
    }
    free(roots);
    if (!is_complex(transform->output.type)) {
        poison_matrix(&transform->input);
    }
}

static void shape_lines(Matrix *lines, const Plan *plan, CudaEnum other_type) {
    const bool is_halved = is_complex(lines->type) && !is_complex(other_type);
    lines->rows = lines->leading = is_halved ? plan->length / 2 + 1 : plan->length;
    lines->columns = plan->batch;
}

static void add_lines(Transform *transform, const Matrix *lines) {
    Region region = region_of(lines);
    region.alignment = 2 * element_size(real_type(lines->type));
    add_region(&transform->routine, region);
}

static CudaEnum check_plan(const Plan *plan, CudaEnum kind, int direction) {
    if (plan->kind != kind) {
        return REFUSE(CUFFT_INVALID_PLAN, "the plan has not been made for this type of transform");
    }
    if (plan->needs_work_area && !plan->work_area) {
        return REFUSE(CUFFT_NO_WORKSPACE, "the plan has no work area");
    }
    if (direction != NV_CUFFT_FORWARD && direction != NV_CUFFT_INVERSE) {
        return REFUSE(CUFFT_INVALID_VALUE, "direction %d is unknown", direction);
    }
    return CUFFT_SUCCESS;
}

static CudaEnum submit_transform(const Plan *plan, CudaEnum kind, int direction, CudaEnum input_type, void *input,
                                 CudaEnum output_type, void *output) {
    RETURN_IF_FAILED(check_plan(plan, kind, direction));
    Transform transform = {{.compute = compute_transform},
                           {"the input", IS_READ, input_type, input},
                           {"the output", IS_WRITTEN, output_type, output},
                           direction,
                           plan->length,
                           wrongness()};
    shape_lines(&transform.input, plan, output_type);
    shape_lines(&transform.output, plan, input_type);
    add_lines(&transform, &transform.output);
    /* A real transform in place has a padded layout, which is not modelled. */
    if (input != output || input_type != output_type) {
        add_lines(&transform, &transform.input);
    }
    add_workspace(&transform.routine, plan->work_area, plan->work_area ? plan->work_size : 0);
    return submit_routine(&plan->base, &transform.routine, sizeof transform);
}

#define DEFINE_TRANSFORMS(Real, real, Complex, complex_type, both_complex, from_real, to_real)                        \
    CudaEnum cufftExec##both_complex(cufftHandle number, Complex *input, Complex *output, int direction) {            \
        ENTER_FFT(plan, number, NEEDS_CONTEXT);                                                                       \
        return submit_transform(plan, NV_CUFFT_##both_complex, direction, complex_type, input, complex_type, output); \
    }                                                                                                                 \
    CudaEnum cufftExec##from_real(cufftHandle number, Real *input, Complex *output) {                                 \
        ENTER_FFT(plan, number, NEEDS_CONTEXT);                                                                       \
        return submit_transform(plan, NV_CUFFT_##from_real, NV_CUFFT_FORWARD, real, input, complex_type, output);     \
    }                                                                                                                 \
    CudaEnum cufftExec##to_real(cufftHandle number, Complex *input, Real *output) {                                   \
        ENTER_FFT(plan, number, NEEDS_CONTEXT);                                                                       \
        return submit_transform(plan, NV_CUFFT_##to_real, NV_CUFFT_INVERSE, complex_type, input, real, output);       \
    }

DEFINE_TRANSFORMS(float, NV_CUDA_R_32F, cuComplex, NV_CUDA_C_32F, C2C, R2C, C2R)
DEFINE_TRANSFORMS(double, NV_CUDA_R_64F, cuDoubleComplex, NV_CUDA_C_64F, Z2Z, D2Z, Z2D)
