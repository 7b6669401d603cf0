/* A large matrix that several threads share, held against LAPACK on one thread. */
#include "kernels/cpu/cpu.h"
#include "ops/linalg/linalg.h"
#include "runtime/program.h"
#include "tests/support/trial.h"

#include <math.h>

/* This is several panels of Cholesky's, and a part of one. */
enum { SIDE = 601 };

static const Tensor *on_threads(const Graph *g, Value y, int threads) {
    arena_context(test_arena)->settings.threads = threads;
    Runtime *runtime = runtime_new(test_arena, cpu_device(test_arena, cpu_widest_isa()), PLAN_TUNED);
    return *program_run(program_new(test_arena, runtime, g, &(Values){0}, &(Values){&y, 1, 1}), NULL);
}

static Tensor *dominant_matrix(DType type) {
    Tensor *a = tensor_copy(test_arena, random_tensor(type, &SHAPE(SIDE, SIDE), -1, 1, 1));
    for (int64_t i = 0; i < SIDE; i++) {
        tensor_set(a, i * (SIDE + 1), (Number){100, 0});
    }
    return a;
}

TEST(threads_that_share_a_matrix_give_what_one_does) {
    const DType type = (DType[]){TYPE_FLOAT32, TYPE_FLOAT64, TYPE_COMPLEX64, TYPE_COMPLEX128}[round];
    Graph *g = graph_new(test_arena, test_catalog);
    Value a = graph_constant(g, dominant_matrix(type));
    Value b = graph_constant(g, random_tensor(type, &SHAPE(SIDE, 401), -1, 1, 2));
    const Value results[] = {APPLY(g, "Cholesky", a), APPLY(g, "MatrixSolve", a, b),
                             triangle_solved(g, a, LOWER, true, b), triangle_solved(g, a, UPPER, false, b)};
    for (int i = 0; i < LENGTH(results); i++) {
        const Tensor *alone = on_threads(g, results[i], 1);
        ck_assert(isfinite(tensor_real(alone, 0)));
        assert_close(on_threads(g, results[i], 3), alone, round % 2 ? 1e-14 : 1e-5, 0, "the shared result");
    }
}

TEST(a_late_panel_that_is_not_positive_spoils_the_whole_factor) {
    Graph *g = graph_new(test_arena, test_catalog);
    Tensor *a = dominant_matrix(TYPE_FLOAT64);
    tensor_set(a, (int64_t)400 * (SIDE + 1), (Number){-1, 0});
    ck_assert(isnan(tensor_real(on_threads(g, APPLY(g, "Cholesky", graph_constant(g, a)), 2), 0)));
}

static Tensor *one_more_column(const Tensor *square) {
    Tensor *wider = tensor_new(test_arena, square->type, &SHAPE(SIDE, SIDE + 1));
    for (int64_t i = 0; i < tensor_count(wider); i++) {
        tensor_set(wider, i, tensor_get(square, i / (SIDE + 1) * SIDE + i % (SIDE + 1) % SIDE));
    }
    return wider;
}

/* One more right side hides the triangle from the kernel. In the last rounds a pivot or a NaN spoils the zeros. */
TEST(skipping_the_zeros_of_a_triangular_right_side_changes_nothing) {
    const DType type = round % 2 ? TYPE_COMPLEX64 : TYPE_FLOAT64;
    Graph *g = graph_new(test_arena, test_catalog);
    Tensor *a = dominant_matrix(type);
    if (round >= 4) {
        tensor_set(a, (int64_t)500 * SIDE + 500 - round % 2, (Number){round % 2 ? NAN : 0, 0});
    }
    const Half half = round / 2 == 1 ? UPPER : LOWER;
    const Tensor *b = on_threads(g, triangle(g, graph_constant(g, dominant_matrix(type)), UPPER), 1);
    Value skipping = triangle_solved(g, graph_constant(g, a), half, half == LOWER, graph_constant(g, b));
    Value whole = triangle_solved(g, graph_constant(g, a), half, half == LOWER, graph_constant(g, one_more_column(b)));
    assert_close(on_threads(g, skipping, 3), on_threads(g, columns_between(g, whole, NULL, INTS(g, SIDE)), 1),
                 round % 2 ? 1e-5 : 1e-14, 0, "the solution");
}

/* The gradient s of a = l @ transpose(l) is the symmetric matrix for which 2 s @ l has the lower triangle of dl. */
TEST(the_gradient_of_a_large_cholesky_factor_meets_its_equation) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value l = APPLY(g, "Cholesky", graph_constant(g, dominant_matrix(TYPE_FLOAT64)));
    Value dl = graph_constant(g, random_tensor(TYPE_FLOAT64, &SHAPE(SIDE, SIDE), -1, 1, 3));
    Value twice = scaled(g, times(g, APPLY(g, "CholeskyGrad", l, dl), l), 2);
    assert_close(on_threads(g, triangle(g, twice, LOWER), 2), on_threads(g, triangle(g, dl, LOWER), 1), 1e-13, 0,
                 "the lower triangle");
}

void shared_factorization_tests(TCase *tests) {
    add_rounds(tests, threads_that_share_a_matrix_give_what_one_does, 0, 4);
    add_rounds(tests, skipping_the_zeros_of_a_triangular_right_side_changes_nothing, 0, 6);
    add_test(tests, the_gradient_of_a_large_cholesky_factor_meets_its_equation);
    add_test(tests, a_late_panel_that_is_not_positive_spoils_the_whole_factor);
}
