/* Plans a factorization step as calls of cuSOLVER, or of cuBLAS for a triangular solve, one matrix at a time.
 * cuSOLVER promises nothing for a matrix that is singular or not finite, so then the CPU does the step again. */
#include "kernels/cuda/steps/factorization.h"

#include "kernels/cuda/cublas.h"
#include "kernels/cuda/cusolver.h"
#include "kernels/cuda/steps/steps.h"

/* A call takes as long as this many multiply-adds do on the CPU, whose threads also share out a batch. */
enum { LEAST_WORK = 1 << 18, HOST_THREADS = 16 };

/* Each matrix has these statuses, which are 0 if all went well. */
typedef enum { FIRST_INFO, SECOND_INFO, IS_NOT_FINITE, STATUSES } MatrixStatus;

/* A column-major matrix, or a vector. */
typedef struct GpuMatrix {
    GpuOperand start;
    int64_t rows;
    int64_t columns;
} GpuMatrix;

/* One matrix of the batch. */
typedef struct Solving {
    GpuCommands *commands;
    const Step *step;
    int64_t index;
    View statuses;
} Solving;

static GpuMatrix matrix_in(const Solving *s, View view) {
    const int64_t count = view_count(view) / s->step->factorization.batch;
    const int64_t rows = count == 1 ? 1 : size_from_end(view.shape, 1);
    return (GpuMatrix){operand_moved(operand_of(view), s->index * count), rows, count / rows};
}

static GpuMatrix input(const Solving *s, int number) {
    return matrix_in(s, s->step->inputs[number]);
}

static GpuMatrix output(const Solving *s, int number) {
    return matrix_in(s, s->step->outputs[number]);
}

static GpuMatrix scratch(const Solving *s, DType type, int64_t rows, int64_t columns) {
    return (GpuMatrix){reserve_workspace(s->commands, type, rows * columns), rows, columns};
}

static GpuMatrix copied(const Solving *s, GpuMatrix to, GpuMatrix from, MatrixPart part) {
    ADD_CALL(s->commands, "matrices.cuh", "copy_part", blocks_for(to.rows * to.columns), to.start,
             number_operand(to.rows), number_operand(to.columns), from.start, number_operand(from.rows),
             number_operand(from.columns), number_operand(part));
    return to;
}

static GpuMatrix transposed(const Solving *s, GpuMatrix to, GpuMatrix from) {
    add_transposition(s->commands, to.start, from.start, from.columns, from.rows);
    return to;
}

static GpuOperand status(const Solving *s, MatrixStatus which) {
    return operand_moved(operand_of(s->statuses), s->index * STATUSES + which);
}

/* cuSOLVER does not report a number that is not finite, and an iteration might never end on it. */
static GpuMatrix made_finite(const Solving *s, GpuMatrix a) {
    ADD_CALL(s->commands, "matrices.cuh", "clear_non_finite", blocks_for(a.rows * a.columns), a.start,
             number_operand(a.rows * a.columns), status(s, IS_NOT_FINITE));
    return a;
}

static SolverTask task_on(const Solving *s, SolverRoutine routine, GpuMatrix a, int64_t width) {
    return (SolverTask){routine,
                        a.start.type,
                        (int)a.rows,
                        (int)a.columns,
                        (int)width,
                        solver_operation(&s->step->factorization, a.start.type),
                        status(s, routine == SOLVER_GETRS || routine == SOLVER_ORGQR ? SECOND_INFO : FIRST_INFO)};
}

static void factor_cholesky(const Solving *s) {
    const GpuMatrix l = made_finite(s, copied(s, output(s, 0), input(s, 0), HERMITIAN_PART));
    add_solver_call(s->commands, task_on(s, SOLVER_POTRF, l, 0), OPERANDS(l.start));
    copied(s, l, l, HERMITIAN_PART);
}

/* Returns the pivots. */
static GpuOperand factored_into(const Solving *s, GpuMatrix lu) {
    const GpuOperand pivots = scratch(s, TYPE_INT64, lu.rows, 1).start;
    made_finite(s, copied(s, lu, input(s, 0), WHOLE_MATRIX));
    add_solver_call(s->commands, task_on(s, SOLVER_GETRF, lu, 0), OPERANDS(lu.start, pivots));
    return pivots;
}

static void factor_lu(const Solving *s) {
    const GpuMatrix lu = output(s, 0);
    const GpuOperand pivots = factored_into(s, lu);
    ADD_CALL(s->commands, "matrices.cuh", "order_rows", blocks_for(lu.rows), output(s, 1).start, output(s, 2).start,
             pivots, number_operand(lu.rows));
}

static void factor_qr(const Solving *s) {
    const GpuMatrix given = input(s, 0);
    const int64_t reflections = min_i64(given.rows, given.columns);
    const GpuMatrix a =
        made_finite(s, copied(s, scratch(s, given.start.type, given.rows, given.columns), given, WHOLE_MATRIX));
    const GpuOperand scales = scratch(s, a.start.type, reflections, 1).start;
    add_solver_call(s->commands, task_on(s, SOLVER_GEQRF, a, 0), OPERANDS(a.start, scales));
    copied(s, output(s, 1), a, UPPER_PART);
    const GpuMatrix q = copied(s, output(s, 0), a, WHOLE_MATRIX);
    add_solver_call(s->commands, task_on(s, SOLVER_ORGQR, q, reflections), OPERANDS(q.start, scales));
}

/* cuSOLVER takes no wide matrix. The transpose of one has the transposed factors, in the other order. */
static void factor_svd(const Solving *s) {
    const GpuMatrix given = input(s, 0);
    const bool is_wide = given.rows < given.columns;
    const GpuMatrix a =
        scratch(s, given.start.type, max_i64(given.rows, given.columns), min_i64(given.rows, given.columns));
    made_finite(s, is_wide ? transposed(s, a, given) : copied(s, a, given, WHOLE_MATRIX));
    const GpuOperand values = output(s, 0).start;
    if (s->step->output_count == 1) {
        add_solver_call(s->commands, task_on(s, SOLVER_GESVD, a, 0), OPERANDS(a.start, values));
    } else {
        const GpuMatrix u = is_wide ? scratch(s, a.start.type, a.rows, output(s, 2).rows) : output(s, 1);
        const GpuMatrix vh = is_wide ? scratch(s, a.start.type, a.columns, a.columns) : output(s, 2);
        add_solver_call(s->commands, task_on(s, SOLVER_GESVD, a, u.columns),
                        OPERANDS(a.start, values, u.start, vh.start));
        if (is_wide) {
            transposed(s, output(s, 1), vh);
            transposed(s, output(s, 2), u);
        }
    }
}

static void factor_hermitian(const Solving *s) {
    const GpuMatrix given = input(s, 0);
    const bool has_vectors = s->step->output_count > 1;
    const GpuMatrix a = has_vectors ? output(s, 1) : scratch(s, given.start.type, given.rows, given.rows);
    made_finite(s, copied(s, a, given, HERMITIAN_PART));
    add_solver_call(s->commands, task_on(s, SOLVER_SYEVD, a, has_vectors), OPERANDS(a.start, output(s, 0).start));
}

static void solve_general(const Solving *s) {
    const GpuMatrix lu = output(s, 1);
    const GpuOperand pivots = factored_into(s, lu);
    const GpuMatrix x = copied(s, output(s, 0), input(s, 1), WHOLE_MATRIX);
    add_solver_call(s->commands, task_on(s, SOLVER_GETRS, lu, x.columns), OPERANDS(lu.start, pivots, x.start));
}

static void solve_triangular(const Solving *s) {
    const GpuMatrix x = copied(s, output(s, 0), input(s, 1), WHOLE_MATRIX);
    add_trsm(s->commands, (CublasTrsm){s->step->factorization, x.start.type, (int)x.rows, (int)x.columns},
             input(s, 0).start, x.start);
}

/* The other methods have no counterpart in the libraries. */
static void (*const METHODS[SOLVE_BANDED + 1])(const Solving *s) = {
    [FACTOR_CHOLESKY] = factor_cholesky,
    [FACTOR_LU] = factor_lu,
    [FACTOR_QR] = factor_qr,
    [FACTOR_SVD] = factor_svd,
    [FACTOR_HERMITIAN] = factor_hermitian,
    [SOLVE_GENERAL] = solve_general,
    [SOLVE_TRIANGULAR] = solve_triangular,
};

void add_factorizations(GpuCommands *c, const Step *step, const void *unused) {
    Solving s = {c, step, 0, temporary(c, TYPE_INT32, &SHAPE(step->factorization.batch, STATUSES))};
    add_copy(c, s.statuses, NULL);
    for (const int64_t claimed = c->claimed_bytes; s.index < step->factorization.batch; s.index++) {
        METHODS[step->factorization.method](&s);
        c->claimed_bytes = claimed;
    }
    if (step->factorization.method != SOLVE_TRIANGULAR) {
        redo_on_host_if_failed(c, step, s.statuses);
    }
}

MatrixSizes matrix_sizes(const Step *step) {
    const MatrixMethod method = step->factorization.method;
    const View *wide = step->input_count > 1                            ? &step->inputs[1]
                       : method == FACTOR_QR                            ? &step->outputs[0]
                       : method == FACTOR_SVD && step->output_count > 1 ? &step->outputs[1]
                                                                        : NULL;
    return (MatrixSizes){size_from_end(step->inputs->shape, 1), size_from_end(step->inputs->shape, 2),
                         wide ? size_from_end(wide->shape, 2) : 0};
}

static bool suits_the_gpu(const Step *step) {
    const MatrixSizes sizes = matrix_sizes(step);
    const double depth = (double)max_i64(min_i64(sizes.rows, sizes.columns), sizes.width);
    return METHODS[step->factorization.method] &&
           (double)sizes.rows * (double)sizes.columns * depth >=
               LEAST_WORK * (double)min_i64(step->factorization.batch, HOST_THREADS) &&
           sizes.rows * max_i64(sizes.columns, sizes.width) <= INT32_MAX;
}

void cuda_factorization(GpuCommands *c, const Step *step) {
    const bool needs_cusolver = step->factorization.method != SOLVE_TRIANGULAR;
    if (!suits_the_gpu(step)) {
        run_on_host(c, step);
    } else if ((!needs_cusolver || gpu_has_cusolver(c->gpu)) && factorization_passes_trial(c, step)) {
        add_factorizations(c, step, NULL);
    } else {
        c->launch->lacks = needs_cusolver ? "cuSOLVER" : "cuBLAS";
        run_on_host(c, step);
    }
}
