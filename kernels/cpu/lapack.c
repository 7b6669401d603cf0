/* Calls LAPACK for each method of a factorization step. Fortran takes every argument by address, and after them the
 * length of each string argument. */
#include "kernels/cpu/lapack.h"

#include <complex.h>
#include <math.h>
#include <string.h>

typedef const char *CharArg;
typedef const int *IntArg;

typedef void Potrf(CharArg, IntArg, void *a, IntArg, int *info, size_t);
typedef void Getrf(IntArg, IntArg, void *a, IntArg, int *pivots, int *info);
typedef void Getrs(CharArg, IntArg, IntArg, void *a, IntArg, int *pivots, void *b, IntArg, int *info, size_t);
typedef void Gbtrf(IntArg, IntArg, IntArg, IntArg, void *a, IntArg, int *pivots, int *info);
typedef void Gbtrs(CharArg, IntArg, IntArg, IntArg, IntArg, void *a, IntArg, int *pivots, void *b, IntArg, int *info,
                   size_t);
typedef void Trsm(CharArg, CharArg, CharArg, CharArg, IntArg, IntArg, const void *scale, void *a, IntArg, void *b,
                  IntArg, size_t, size_t, size_t, size_t);
typedef void Gemm(CharArg, CharArg, IntArg, IntArg, IntArg, const void *scale, void *a, IntArg, void *b, IntArg,
                  const void *keep, void *c, IntArg, size_t, size_t);
typedef void Geqrf(IntArg, IntArg, void *a, IntArg, void *scales, void *work, IntArg, int *info);
typedef void Orgqr(IntArg, IntArg, IntArg, void *a, IntArg, void *scales, void *work, IntArg, int *info);
typedef void RealGesdd(CharArg, IntArg, IntArg, void *a, IntArg, void *s, void *u, IntArg, void *vh, IntArg, void *work,
                       IntArg, int *integers, int *info, size_t);
typedef void ComplexGesdd(CharArg, IntArg, IntArg, void *a, IntArg, void *s, void *u, IntArg, void *vh, IntArg,
                          void *work, IntArg, void *reals, int *integers, int *info, size_t);
typedef void Syevd(CharArg, CharArg, IntArg, void *a, IntArg, void *e, void *work, IntArg, int *integers, IntArg,
                   int *info, size_t, size_t);
typedef void Heevd(CharArg, CharArg, IntArg, void *a, IntArg, void *e, void *work, IntArg, void *reals, IntArg,
                   int *integers, IntArg, int *info, size_t, size_t);
typedef void Geev(CharArg, CharArg, IntArg, void *a, IntArg, void *e, void *left, IntArg, void *right, IntArg,
                  void *work, IntArg, void *reals, int *info, size_t, size_t);
typedef void Gees(CharArg, CharArg, void *select, IntArg, void *a, IntArg, int *selected, void *e, void *basis, IntArg,
                  void *work, IntArg, void *reals, int *flags, int *info, size_t, size_t);

#define CALL(p, index, Type) ((Type *)(p)->routines[index])

static size_t bytes_of(const LapackProblem *p, int64_t count) {
    return count * type_size(p->type);
}

static CharArg transpose_flag(const LapackProblem *p) {
    return p->task->is_adjoint ? "C" : "N";
}

bool lapack_input_is_finite(const LapackProblem *p) {
    const DType type = type_real_part(p->type);
    const int64_t parts = type == p->type ? 1 : 2;
    const bool reads_lower_triangle =
        p->task->method == FACTOR_HERMITIAN || (p->task->method == SOLVE_TRIANGULAR && !p->task->above);
    bool finite = true;
    for (int64_t column = 0; column < p->columns; column++) {
        const int64_t first_row = reads_lower_triangle ? column : 0;
        for (int64_t i = (column * p->rows + first_row) * parts; i < (column + 1) * p->rows * parts; i++) {
            finite &= isfinite(type == TYPE_FLOAT32 ? ((float *)p->inputs[0])[i] : ((double *)p->inputs[0])[i]) != 0;
        }
    }
    return finite;
}

/* One round of work on a matrix, of which each thread does a part. */
typedef struct Round {
    const LapackProblem *problem;
    void (*work)(const LapackProblem *p, int first, int part);
    int first; /* column */
} Round;

static void run_round_part(const void *job, int64_t part, int thread) {
    const Round *round = job;
    const int earlier_threads = blas_swap_threads(round->problem->cpu->blas, 1);
    round->work(round->problem, round->first, (int)part);
    blas_swap_threads(round->problem->cpu->blas, earlier_threads);
}

static void run_round(Round round) {
    pool_run(round.problem->cpu->pool, round.problem->parts, run_round_part, &round);
}

typedef struct Multiplier {
    double complex storage;
} Multiplier;

static Multiplier multiplier(const LapackProblem *p, double number) {
    Multiplier m;
    tensor_set(&(Tensor){p->type, SCALAR_SHAPE, &m}, 0, (Number){number, 0});
    return m;
}

/* Returns the address of an element of the first input, or of the second, which has as many rows. */
static char *element_of(const LapackProblem *p, int input, int64_t row, int64_t column) {
    return p->inputs[input] + bytes_of(p, column * p->rows + row);
}

static int share_size(int total, const LapackProblem *p, int part) {
    return (int)(share_start(total, p->parts, part + 1) - share_start(total, p->parts, part));
}

enum { CHOLESKY_PANEL = 192 };

static void solve_panel(const LapackProblem *p, int first, int part) {
    const Multiplier one = multiplier(p, 1);
    const int below = p->rows - first - CHOLESKY_PANEL;
    const int rows = share_size(below, p, part);
    char *start = element_of(p, 0, first + CHOLESKY_PANEL + share_start(below, p->parts, part), first);
    Trsm *trsm = CALL(p, 1, Trsm);
    trsm("R", "L", "C", "N", &rows, &(int){CHOLESKY_PANEL}, &one, element_of(p, 0, first, first), &p->rows, start,
         &p->rows, 1, 1, 1, 1);
}

/* Strips of columns get ever shorter, so they are dealt out back and forth. */
static bool takes_strip(const LapackProblem *p, int strip, int part) {
    const int seat = strip % (2 * p->parts);
    return seat == part || seat == 2 * p->parts - 1 - part;
}

static void update_trailing_strips(const LapackProblem *p, int first, int part) {
    const Multiplier one = multiplier(p, 1);
    const Multiplier minus_one = multiplier(p, -1);
    Gemm *gemm = CALL(p, 2, Gemm);
    for (int column = first + CHOLESKY_PANEL, turn = 0; column < p->rows; column += CHOLESKY_PANEL, turn++) {
        const int rows = p->rows - column;
        char *panel = element_of(p, 0, column, first);
        if (takes_strip(p, turn, part)) {
            gemm("N", "C", &rows, &(int){(int)min_i64(rows, CHOLESKY_PANEL)}, &(int){CHOLESKY_PANEL}, &minus_one, panel,
                 &p->rows, panel, &p->rows, &one, element_of(p, 0, column, column), &p->rows, 1, 1);
        }
    }
}

/* Several threads take the right-looking blocked algorithm, a panel of columns at a time. */
static bool factor_cholesky(LapackProblem *p) {
    int info = 0;
    const int panel = p->parts > 1 ? CHOLESKY_PANEL : p->rows;
    for (int first = 0; first < p->rows && info == 0; first += panel) {
        const int size = (int)min_i64(panel, p->rows - first);
        CALL(p, 0, Potrf)("L", &size, element_of(p, 0, first, first), &p->rows, &info, 1);
        if (first + size < p->rows) {
            run_round((Round){p, solve_panel, first});
            run_round((Round){p, update_trailing_strips, first});
        }
    }
    for (int64_t column = 1; column < p->columns; column++) {
        memset(element_of(p, 0, 0, column), 0, bytes_of(p, column));
    }
    p->outputs[0] = p->inputs[0];
    return info == 0;
}

/* A singular matrix is not an error here: it has LU factors too, with a zero on the diagonal. */
static bool factor_lu(LapackProblem *p) {
    int info;
    p->outputs[0] = p->inputs[0];
    CALL(p, 0, Getrf)(&p->rows, &p->rows, p->inputs[0], &p->rows, p->integers, &info);
    int64_t *order = (int64_t *)p->outputs[1];
    for (int row = 0; row < p->rows; row++) {
        order[row] = row;
    }
    int sign = 1;
    for (int row = 0; row < p->rows; row++) {
        const int64_t other = clamp(p->integers[row] - 1, row, p->rows - 1);
        const int64_t displaced = order[row];
        order[row] = order[other];
        order[other] = displaced;
        sign = other == row ? sign : -sign;
    }
    return tensor_set(&(Tensor){p->type, SCALAR_SHAPE, p->outputs[2]}, 0, (Number){sign, 0});
}

static bool factor_qr(LapackProblem *p) {
    int info;
    const int reflections = (int)min_i64(p->rows, p->columns);
    CALL(p, 0, Geqrf)(&p->rows, &p->columns, p->inputs[0], &p->rows, p->reals, p->work, &p->work_count, &info);
    memset(p->outputs[1], 0, bytes_of(p, p->counts[1]));
    for (int64_t column = 0; column < p->columns; column++) {
        memcpy(p->outputs[1] + bytes_of(p, column * p->width), p->inputs[0] + bytes_of(p, column * p->rows),
               bytes_of(p, min_i64(column + 1, reflections)));
    }
    char *q = memcpy(p->outputs[0], p->inputs[0], bytes_of(p, (int64_t)reflections * p->rows));
    CALL(p, 1, Orgqr)(&p->rows, &p->width, &reflections, q, &p->rows, p->reals, p->work, &p->work_count, &info);
    return info == 0;
}

static bool factor_svd(LapackProblem *p) {
    int info;
    const int height = (int)max_i64(p->counts[2] / p->columns, 1);
    CharArg job = p->output_count == 1 ? "N" : p->width == height ? "S" : "A";
    if (type_in(p->type, COMPLEXES)) {
        ComplexGesdd *gesdd = CALL(p, 0, ComplexGesdd);
        gesdd(job, &p->rows, &p->columns, p->inputs[0], &p->rows, p->outputs[0], p->outputs[1], &p->rows, p->outputs[2],
              &height, p->work, &p->work_count, p->reals, p->integers, &info, 1);
    } else {
        RealGesdd *gesdd = CALL(p, 0, RealGesdd);
        gesdd(job, &p->rows, &p->columns, p->inputs[0], &p->rows, p->outputs[0], p->outputs[1], &p->rows, p->outputs[2],
              &height, p->work, &p->work_count, p->integers, &info, 1);
    }
    return info == 0;
}

static bool factor_hermitian(LapackProblem *p) {
    int info;
    CharArg job = p->output_count == 1 ? "N" : "V";
    p->outputs[1] = p->inputs[0];
    if (type_in(p->type, COMPLEXES)) {
        Heevd *heevd = CALL(p, 0, Heevd);
        heevd(job, "L", &p->rows, p->inputs[0], &p->rows, p->outputs[0], p->work, &p->work_count, p->reals,
              &p->real_count, p->integers, &p->integer_count, &info, 1, 1);
    } else {
        Syevd *syevd = CALL(p, 0, Syevd);
        syevd(job, "L", &p->rows, p->inputs[0], &p->rows, p->outputs[0], p->work, &p->work_count, p->integers,
              &p->integer_count, &info, 1, 1);
    }
    return info == 0;
}

static bool factor_eigen(LapackProblem *p) {
    int info;
    Geev *geev = CALL(p, 0, Geev);
    geev("N", p->output_count == 1 ? "N" : "V", &p->rows, p->inputs[0], &p->rows, p->outputs[0], NULL, &p->rows,
         p->outputs[1], &p->rows, p->work, &p->work_count, p->reals, &info, 1, 1);
    return info == 0;
}

/* Computes the square root of an upper triangular matrix in place, a column at a time (Bjorck and Hammarling). */
static void triangle_root(double complex *t, int64_t size) {
    for (int64_t j = 0; j < size; j++) {
        double complex *column = t + j * size;
        column[j] = csqrt(column[j]);
        for (int64_t k = j - 1; k >= 0; k--) {
            column[k] = column[k] == 0 ? 0 : column[k] / (t[k * size + k] + column[j]);
            for (int64_t i = 0; i < k; i++) {
                column[i] -= t[k * size + i] * column[k];
            }
        }
    }
}

/* With the Schur decomposition a = q t q*, the square root of a is q sqrt(t) q*. */
static bool factor_root(LapackProblem *p) {
    const double complex one = 1;
    const double complex zero = 0;
    int info;
    int selected;
    IntArg n = &p->rows;
    char *t = p->inputs[0];
    char *q = p->outputs[0];
    Gees *gees = CALL(p, 0, Gees);
    gees("V", "N", NULL, n, t, n, &selected, p->reals + bytes_of(p, *n), q, n, p->work, &p->work_count, p->reals, NULL,
         &info, 1, 1);
    triangle_root((double complex *)t, *n);
    CALL(p, 1, Gemm)("N", "N", n, n, n, &one, q, n, t, n, &zero, p->work, n, 1, 1);
    CALL(p, 1, Gemm)("N", "C", n, n, n, &one, p->work, n, q, n, &zero, t, n, 1, 1);
    p->outputs[0] = t;
    return info == 0;
}

static char *own_right_sides(const LapackProblem *p, int part) {
    return element_of(p, 1, 0, share_start(p->width, p->parts, part));
}

static void substitute_in_factors(const LapackProblem *p, int first, int part) {
    int info;
    const int width = share_size(p->width, p, part);
    Getrs *getrs = CALL(p, 1, Getrs);
    getrs(transpose_flag(p), &p->rows, &width, p->inputs[0], &p->rows, p->integers, own_right_sides(p, part), &p->rows,
          &info, 1);
}

static bool solve_general(LapackProblem *p) {
    int info;
    CALL(p, 0, Getrf)(&p->rows, &p->rows, p->inputs[0], &p->rows, p->integers, &info);
    run_round((Round){p, substitute_in_factors});
    p->outputs[0] = p->inputs[1];
    p->outputs[1] = p->inputs[0];
    return true;
}

static void substitute(const LapackProblem *p, int rows, int width, char *right_sides) {
    const Multiplier one = multiplier(p, 1);
    Trsm *trsm = CALL(p, 0, Trsm);
    trsm("L", p->task->above ? "U" : "L", transpose_flag(p), "N", &rows, &width, &one, p->inputs[0], &p->rows,
         right_sides, &p->rows, 1, 1, 1, 1);
}

static void substitute_in_triangle(const LapackProblem *p, int first, int part) {
    substitute(p, p->rows, share_size(p->width, p, part), own_right_sides(p, part));
}

enum { RIGHT_SIDES_AT_ONCE = 256 };

static void substitute_above_diagonal(const LapackProblem *p, int first, int part) {
    for (int column = 0, strip = 0; column < p->width; column += RIGHT_SIDES_AT_ONCE, strip++) {
        const int end = (int)min_i64(column + RIGHT_SIDES_AT_ONCE, p->width);
        if (takes_strip(p, strip, part)) {
            substitute(p, end, end - column, element_of(p, 1, 0, column));
        }
    }
}

static bool is_zero(const LapackProblem *p, const char *elements, int64_t count) {
    const bool is_narrow = type_real_part(p->type) == TYPE_FLOAT32;
    const size_t numbers = bytes_of(p, count) / (is_narrow ? sizeof(float) : sizeof(double));
    bool holds = true;
    for (size_t i = 0; i < numbers; i++) {
        holds &= (is_narrow ? ((const float *)elements)[i] : ((const double *)elements)[i]) == 0;
    }
    return holds;
}

/* An upper triangle over an upper triangle is one again, unless a pivot of zero or a NaN spreads into the zeros. */
static bool has_triangular_solution(const LapackProblem *p) {
    const bool goes_upwards = (p->task->above != 0) != p->task->is_adjoint;
    bool holds = goes_upwards && p->width == p->rows && p->width > RIGHT_SIDES_AT_ONCE;
    for (int64_t i = 0; holds && i < p->rows; i++) {
        holds = is_zero(p, element_of(p, 1, i + 1, i), p->rows - i - 1) && !is_zero(p, element_of(p, 0, i, i), 1);
    }
    return holds && lapack_input_is_finite(p);
}

static bool solve_triangular(LapackProblem *p) {
    run_round((Round){p, has_triangular_solution(p) ? substitute_above_diagonal : substitute_in_triangle});
    p->outputs[0] = p->inputs[1];
    return true;
}

/* The bands come indexed by row. LAPACK wants them indexed by column, with extra bands above for pivoting's fill-in. */
static bool solve_banded(LapackProblem *p) {
    int info;
    IntArg n = &p->columns;
    const int above = (int)p->task->above;
    const int below = p->rows - 1 - above;
    const int height = p->rows + below;
    memset(p->work, 0, bytes_of(p, (int64_t)height * *n));
    for (int64_t row = 0; row < *n; row++) {
        for (int64_t column = max_i64(row - below, 0); column < min_i64(row + above + 1, *n); column++) {
            const int64_t band = row + above - column;
            memcpy(p->work + bytes_of(p, column * height + below + band),
                   p->inputs[0] + bytes_of(p, row * p->rows + band), bytes_of(p, 1));
        }
    }
    char *x = p->outputs[0] = p->inputs[1];
    CALL(p, 0, Gbtrf)(n, n, &below, &above, p->work, &height, p->integers, &info);
    if (info == 0) {
        CALL(p, 1, Gbtrs)
        (transpose_flag(p), n, &below, &above, &p->width, p->work, &height, p->integers, x, n, &info, 1);
    }
    return info == 0;
}

const LapackSolver *lapack_solver(MatrixMethod method) {
    static const LapackSolver solvers[] = {
        [FACTOR_CHOLESKY] = {factor_cholesky, {"potrf", "trsm", "gemm"}, {"potrf", "trsm", "gemm"}, .divides = true},
        [FACTOR_LU] = {factor_lu, {"getrf"}, {"getrf"}},
        [FACTOR_QR] = {factor_qr, {"geqrf", "orgqr"}, {"geqrf", "ungqr"}},
        [FACTOR_SVD] = {factor_svd, {"gesdd"}, {"gesdd"}, .iterates = true},
        [FACTOR_HERMITIAN] = {factor_hermitian, {"syevd"}, {"heevd"}, .iterates = true},
        [FACTOR_EIGEN] = {factor_eigen, .complex_routines = {"geev"}, .iterates = true},
        [FACTOR_ROOT] = {factor_root, .complex_routines = {"gees", "gemm"}, .iterates = true},
        [SOLVE_GENERAL] = {solve_general, {"getrf", "getrs"}, {"getrf", "getrs"}, .divides = true},
        [SOLVE_TRIANGULAR] = {solve_triangular, {"trsm"}, {"trsm"}, .divides = true},
        [SOLVE_BANDED] = {solve_banded, {"gbtrf", "gbtrs"}, {"gbtrf", "gbtrs"}},
    };
    return &solvers[method];
}
