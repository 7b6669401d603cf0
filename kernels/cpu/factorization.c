/* Runs a factorization step, by sharing its matrices among threads, or the work on a single large one. Most matrices
 * are copied to the workspace and back, since LAPACK overwrites its operands and needs them aligned. */
#include "kernels/cpu/lapack.h"

#include <limits.h>
#include <math.h>

/* A problem whose pointers are not yet set, and the offsets for them in one part's share of the workspace. */
typedef struct FactorizationPlan {
    const LapackSolver *solver;
    LapackProblem problem;
    int parts;
    int64_t inputs[LAPACK_INPUTS];
    int64_t outputs[LAPACK_OUTPUTS];
    int64_t work;
    int64_t reals;
    int64_t integers;
    int64_t bytes;
} FactorizationPlan;

static int64_t count_in_one(const Step *step, View operand) {
    return view_count(operand) / step->factorization.batch;
}

static int64_t bytes_in_one(const Step *step, View operand) {
    return count_in_one(step, operand) * type_size(view_type(operand));
}

static void fill_with_nans(DType type, char *data, int64_t count) {
    Tensor tensor = {type, SHAPE(count), data};
    for (int64_t i = 0; i < count; i++) {
        tensor_set(&tensor, i, (Number){NAN, type_in(type, COMPLEXES) ? NAN : 0});
    }
}

/* A triangular solve only reads its matrix, and turns the right side into the result. */
static char *place_for_input(const Step *step, int input, char *given, char *result, char *scratch) {
    if (step->factorization.method != SOLVE_TRIANGULAR) {
        return scratch;
    }
    return input == 1 ? result : (uintptr_t)given % type_size(view_type(*step->inputs)) == 0 ? given : scratch;
}

static void solve_one(const Step *step, const FactorizationPlan *plan, char *scratch, int64_t index) {
    LapackProblem p = plan->problem;
    p.work = scratch + plan->work;
    p.reals = scratch + plan->reals;
    p.integers = (int *)(scratch + plan->integers);
    for (int i = 0; i < LAPACK_OUTPUTS; i++) {
        p.outputs[i] = scratch + plan->outputs[i];
    }
    char *result = view_data(*step->outputs) + index * bytes_in_one(step, *step->outputs);
    for (int i = 0; i < step->input_count; i++) {
        const int64_t bytes = bytes_in_one(step, step->inputs[i]);
        char *given = view_data(step->inputs[i]) + index * bytes;
        p.inputs[i] = pool_copy(p.cpu->pool, p.parts,
                                place_for_input(step, i, given, result, scratch + plan->inputs[i]), given, bytes);
    }
    const bool is_solved = (!plan->solver->iterates || lapack_input_is_finite(&p)) && plan->solver->solve(&p);
    for (int i = 0; i < step->output_count; i++) {
        const int64_t bytes = bytes_in_one(step, step->outputs[i]);
        if (is_solved) {
            pool_copy(p.cpu->pool, p.parts, view_data(step->outputs[i]) + index * bytes, p.outputs[i], bytes);
        } else {
            fill_with_nans(view_type(step->outputs[i]), view_data(step->outputs[i]) + index * bytes, p.counts[i]);
        }
    }
}

static void solve_part(const void *job, int64_t part, int thread) {
    const Run *run = job;
    const FactorizationPlan *plan = run->launch->state;
    const int64_t batch = run->launch->step->factorization.batch;
    const Blas *blas = cpu_of(run->launch)->blas;
    const int earlier_threads = blas_swap_threads(blas, 1);
    for (int64_t i = share_start(batch, plan->parts, part); i < share_start(batch, plan->parts, part + 1); i++) {
        solve_one(run->launch->step, plan, run->workspace + part * plan->bytes, i);
    }
    blas_swap_threads(blas, earlier_threads);
}

static void run_factorization(const Launch *launch, char *workspace) {
    const FactorizationPlan *plan = launch->state;
    pool_run(cpu_of(launch)->pool, plan->parts, solve_part, &(Run){launch, workspace});
}

static int lapack_size(Arena *arena, int64_t count) {
    if (count > INT_MAX) {
        fail(arena, "the matrix is too large for LAPACK, whose sizes stop at 2^31 - 1");
    }
    return (int)count;
}

/* Sizes the work arrays: at least what LAPACK's manual asks for any of the routines, plus room for blocked
 * algorithms. */
static void size_scratch(Arena *arena, const LapackSolver *solver, LapackProblem *p) {
    enum { BLOCKS = 160 };
    const int64_t shorter = min_i64(p->rows, p->columns);
    const int64_t longer = max_i64(p->rows, p->columns);
    const int64_t area = solver->iterates || p->task->method == SOLVE_BANDED ? shorter * longer : 0;
    const int64_t square = solver->iterates ? shorter * shorter : 0;
    p->work_count = lapack_size(arena, max_i64(4 * square, 2 * area) + 2 * longer + BLOCKS * shorter);
    p->real_count =
        lapack_size(arena, (square && type_in(p->type, COMPLEXES) ? 2 * area + 3 * square : 0) + 8 * shorter);
    p->integer_count = lapack_size(arena, 8 * shorter + longer);
}

static LapackProblem describe_problem(Arena *arena, Cpu *cpu, const Step *step, const LapackSolver *solver) {
    const View a = step->inputs[0];
    LapackProblem p = {&step->factorization, .cpu = cpu, .parts = 1, .type = view_type(a),
                       .output_count = step->output_count};
    lapack_size(arena, count_in_one(step, a));
    p.rows = (int)size_from_end(a.shape, 1);
    p.columns = (int)size_from_end(a.shape, 2);
    for (int i = 0; i < step->output_count; i++) {
        p.counts[i] = lapack_size(arena, count_in_one(step, step->outputs[i]));
    }
    const int first_matrix = p.task->method == FACTOR_SVD;
    p.width = (int)(step->input_count > 1 ? size_from_end(step->inputs[1].shape, 2) : p.counts[first_matrix] / p.rows);
    const char *const *names = type_in(p.type, COMPLEXES) ? solver->complex_routines : solver->real_routines;
    for (int i = 0; i < LAPACK_ROUTINES && names[i]; i++) {
        p.routines[i] = blas_routine(cpu, p.type, names[i]);
    }
    size_scratch(arena, solver, &p);
    return p;
}

void prepare_factorization(Arena *arena, Launch *launch) {
    enum { CALL_COST = 1000 }; /* the fixed cost of a LAPACK call, however small its matrix */
    enum { SMALLEST_DIVIDED = 256, NARROWEST_SHARE = 128 };
    const Step *step = launch->step;
    Cpu *cpu = cpu_of(launch);
    FactorizationPlan *plan = NEW(arena, FactorizationPlan);
    plan->solver = lapack_solver(step->factorization.method);
    plan->problem = describe_problem(arena, cpu, step, plan->solver);
    const LapackProblem *p = &plan->problem;
    for (int i = 0; i < step->input_count; i++) {
        plan->inputs[i] = claim_workspace(&plan->bytes, bytes_in_one(step, step->inputs[i]));
    }
    for (int i = 0; i < step->output_count; i++) {
        plan->outputs[i] = claim_workspace(&plan->bytes, bytes_in_one(step, step->outputs[i]));
    }
    plan->work = claim_workspace(&plan->bytes, (int64_t)p->work_count * type_size(p->type));
    plan->reals = claim_workspace(&plan->bytes, (int64_t)p->real_count * type_size(type_real_part(p->type)));
    plan->integers = claim_workspace(&plan->bytes, p->integer_count * (int64_t)sizeof(int));
    const double work = CALL_COST + (double)p->rows * p->columns * (double)min_i64(p->rows, p->columns);
    const int64_t batch = step->factorization.batch;
    plan->parts = blas_admit_callers(cpu, (int)clamp(batch, 1, threads_for(cpu, work * (double)batch)));
    if (plan->parts == 1 && plan->solver->divides && p->rows >= SMALLEST_DIVIDED) {
        plan->problem.parts = blas_admit_callers(cpu, (int)clamp(p->width / NARROWEST_SHARE, 1, cpu->threads));
    }
    launch->workspace_bytes = plan->parts * plan->bytes;
    require_memory(arena, "the factorization", launch->workspace_bytes);
    launch->state = plan;
    launch->run = run_factorization;
}
