/* The small problem on which a factorization is tried: a matrix that is far from any tie or singularity. */
#include "kernels/cuda/steps/factorization.h"
#include "kernels/cuda/trial.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>

enum { SIDE = 12, RIGHT_SIDES = 5, DIAGONAL_GAP = 8 };

static MatrixSizes small_sizes(const Step *step) {
    const MatrixSizes given = matrix_sizes(step);
    const int64_t rows = SIDE + (given.rows > given.columns);
    const int64_t width = step->input_count > 1       ? min_i64(given.width, RIGHT_SIDES)
                          : given.width == given.rows ? rows
                          : given.width               ? SIDE
                                                      : 0;
    return (MatrixSizes){rows, SIDE + (given.columns > given.rows), width};
}

static double complex element_of(const Tensor *matrix, int64_t row, int64_t column) {
    const Number z = tensor_get(matrix, column * size_from_end(&matrix->shape, 1) + row);
    return (double)z.real + z.imaginary * I;
}

static void set_element(Tensor *matrix, int64_t row, int64_t column, double complex z) {
    tensor_set(matrix, column * size_from_end(&matrix->shape, 1) + row, (Number){creal(z), cimag(z)});
}

/* Its large elements make pivots necessary, or put the largest element of vector k in place k. */
static View dominant_matrix(Lowering *l, const Step *step, MatrixSizes sizes) {
    const MatrixMethod method = step->factorization.method;
    const bool pivots = method == FACTOR_LU || method == SOLVE_GENERAL;
    const View view = trial_data(l, view_type(*step->inputs), SHAPE(sizes.columns, sizes.rows));
    Tensor a = {view_type(view), *view.shape, view_data(view)};
    for (int64_t k = 0; k < SIDE; k++) {
        set_element(&a, pivots ? (5 * k + 3) % SIDE : k, k,
                    (double)(DIAGONAL_GAP * (method == FACTOR_SVD ? SIDE + 1 - k : k + 2)));
    }
    return view;
}

static Shape output_shape(const Step *step, MatrixSizes sizes, int output) {
    const Shape square = SHAPE(SIDE, SIDE);
    const Shape wide = SHAPE(sizes.width, sizes.rows);
    switch (step->factorization.method) {
    case FACTOR_LU:
        return output == 0 ? square : output == 1 ? SHAPE(SIDE) : SCALAR_SHAPE;
    case FACTOR_QR:
        return output == 0 ? wide : SHAPE(sizes.columns, sizes.width);
    case FACTOR_SVD: {
        const Shape *last = step->outputs[step->output_count - 1].shape;
        const bool is_full = output == 2 && size_from_end(last, 1) == size_from_end(last, 2);
        return output == 0 ? SHAPE(SIDE) : output == 1 ? wide : SHAPE(sizes.columns, is_full ? sizes.columns : SIDE);
    }
    case FACTOR_HERMITIAN:
        return output == 0 ? SHAPE(SIDE) : square;
    default:
        return output == 0 && step->input_count > 1 ? wide : square;
    }
}

static Step *small_step(Lowering *l, const void *recipe) {
    const MatrixSizes sizes = small_sizes(recipe);
    Step *step = step_copy(l->arena, recipe);
    step->factorization.batch = 1;
    step->inputs[0] = dominant_matrix(l, recipe, sizes);
    if (step->input_count > 1) {
        step->inputs[1] = trial_data(l, view_type(step->inputs[1]), SHAPE(sizes.width, SIDE));
    }
    for (int i = 0; i < step->output_count; i++) {
        const Shape shape = output_shape(recipe, sizes, i);
        step->outputs[i] = lower_buffer(l, BUFFER_SCRATCH, view_type(step->outputs[i]), CLONE(l->arena, Shape, &shape));
    }
    return step;
}

static double complex phase_at(const Tensor *matrix, int64_t k) {
    return element_of(matrix, k, k) / cabs(element_of(matrix, k, k));
}

/* Makes the largest element of each vector positive. A right singular vector turns with its left one, if any. */
static void fix_phases(const Step *step, Tensor *results) {
    Tensor *left = &results[1];
    const int64_t vectors = size_from_end(&left->shape, 2);
    for (int64_t k = 0; step->output_count > 2 && k < size_from_end(&results[2].shape, 1); k++) {
        const double complex turn = k < vectors ? phase_at(left, k) : conj(phase_at(&results[2], k));
        for (int64_t column = 0; column < size_from_end(&results[2].shape, 2); column++) {
            set_element(&results[2], k, column, element_of(&results[2], k, column) * turn);
        }
    }
    for (int64_t k = 0; k < vectors; k++) {
        const double complex turn = conj(phase_at(left, k));
        for (int64_t row = 0; row < size_from_end(&left->shape, 1); row++) {
            set_element(left, row, k, element_of(left, row, k) * turn);
        }
    }
}

bool factorization_passes_trial(GpuCommands *c, const Step *step) {
    static const char *const calls[] = {[FACTOR_CHOLESKY] = "cuSOLVER's Cholesky factorization",
                                        [FACTOR_LU] = "cuSOLVER's LU factorization",
                                        [FACTOR_QR] = "cuSOLVER's QR factorization",
                                        [FACTOR_SVD] = "cuSOLVER's SVD",
                                        [FACTOR_HERMITIAN] = "cuSOLVER's eigendecomposition",
                                        [SOLVE_GENERAL] = "cuSOLVER's solver",
                                        [SOLVE_TRIANGULAR] = "cuBLAS's triangular solver"};
    const Factorization *f = &step->factorization;
    const MatrixSizes sizes = small_sizes(step);
    const Shape last = output_shape(step, sizes, step->output_count - 1);
    const bool has_vectors = (f->method == FACTOR_SVD || f->method == FACTOR_HERMITIAN) && step->output_count > 1;
    const char *layout = formatted(c->arena, "factorization %d %d %d %d %" PRId64 " %" PRId64 " %" PRId64 " %s",
                                   f->method, view_type(*step->inputs), f->is_adjoint, f->above != 0, sizes.rows,
                                   sizes.columns, sizes.width, shape_text(c->arena, &last));
    return passes_trial(c->gpu, &(LibraryTrial){calls[f->method], layout, step, small_step, add_factorizations,
                                                has_vectors ? fix_phases : NULL});
}
