/* Linear algebra where the table of cases cannot go: special matrices, singular ones, and vectors without a phase. */
#include "autodiff/derivatives.h"
#include "ops/linalg/linalg.h"
#include "tests/support/trial.h"

#include <math.h>

typedef Value (*Function)(Graph *g, Value a);

static const Value *outputs_of(Graph *g, const char *op, const char *attrs, Value a) {
    return graph_add_named(g, op, attrs_parse(test_arena, attrs), &a, 1)->y;
}

static Value constant(Graph *g, const char *text) {
    return graph_constant(g, literal(TYPE_FLOAT64, text));
}

static Value shifted(Graph *g, Value a) {
    return add(g, a, scaled(g, identity_of(g, a->type, rows_of(g, a)), 6));
}

static Value cholesky(Graph *g, Value a) {
    return APPLY(g, "Cholesky", shifted(g, a));
}

static Value square_root(Graph *g, Value a) {
    return APPLY(g, "MatrixSquareRoot", shifted(g, a));
}

static Value determinant(Graph *g, Value a) {
    return APPLY(g, "MatrixDeterminant", a);
}

static Value sine_of(Graph *g, Value values) {
    return diagonal_matrix(g, APPLY(g, "Sin", values));
}

static Value hermitian_sine(Graph *g, Value a) {
    const Value *y = outputs_of(g, "SelfAdjointEigV2", "", a);
    return times_adjoint(g, times(g, y[1], sine_of(g, y[0])), y[1]);
}

static Value singular_sine(Graph *g, Value a) {
    const Value *y = outputs_of(g, "Svd", "", a);
    return times_adjoint(g, times(g, y[1], sine_of(g, y[0])), y[2]);
}

/* With the adjoint in the place of the inverse, it depends on the vectors' lengths. */
static Value eigen_sine(Graph *g, Value a) {
    const Value *y = outputs_of(g, "Eig", "Tout=complex128", a);
    return times_adjoint(g, times(g, y[1], sine_of(g, y[0])), y[1]);
}

static Values build_function(Graph *g, const Value *inputs, const void *recipe) {
    return (Values){CLONE(test_arena, Value, &(Value){(*(const Function *)recipe)(g, inputs[0])}), 1, 1};
}

static void check_function(const char *name, Function function, const Tensor *a) {
    const Subject subject = {name, {&a, 1, 1}, build_function, &function};
    check_against_differences(&subject);
    check_emitted_graph(&subject, HIDE_RANKS, 1e-11);
}

TEST(matrix_functions_match_differences) {
    const DType type = round ? TYPE_COMPLEX128 : TYPE_FLOAT64;
    const Tensor *squares = random_tensor(type, &SHAPE(2, 4, 4), -1, 1, 0);
    check_function("Cholesky", cholesky, squares);
    check_function("MatrixSquareRoot", square_root, squares);
    check_function("SelfAdjointEigV2", hermitian_sine, squares);
    check_function("Eig", eigen_sine, squares);
    check_function("Svd of squares", singular_sine, squares);
    check_function("tall Svd", singular_sine, random_tensor(type, &SHAPE(5, 2), -1, 1, 1));
    check_function("wide Svd", singular_sine, random_tensor(type, &SHAPE(3, 5), -1, 1, 2));
}

static void assert_same_matrices(const Graph *g, Value got, Value expected, const char *what) {
    assert_close(evaluate_one(g, got), evaluate_one(g, expected), 1e-13, 1, what);
}

/* A stored answer cannot hold the signs or phases of vectors, which are free. These products do not depend on them. */
TEST(factors_multiply_to_their_matrix) {
    Graph *g = graph_new(test_arena, test_catalog);
    const DType type = round ? TYPE_COMPLEX128 : TYPE_FLOAT64;
    Value wide = graph_constant(g, random_tensor(type, &SHAPE(2, 3, 5), -1, 1, 0));
    Value hermitian = times_adjoint(g, wide, wide);
    const Value *svd = outputs_of(g, "Svd", "", wide);
    assert_same_matrices(g, times_adjoint(g, times(g, svd[1], diagonal_matrix(g, svd[0])), svd[2]), wide, "Svd");
    const Value *eigh = outputs_of(g, "SelfAdjointEigV2", "", hermitian);
    assert_same_matrices(g, times_adjoint(g, times(g, eigh[1], diagonal_matrix(g, eigh[0])), eigh[1]), hermitian,
                         "SelfAdjointEigV2");
    Value lower = APPLY(g, "Cholesky", hermitian);
    assert_same_matrices(g, times_adjoint(g, lower, lower), hermitian, "Cholesky");
    Value square = graph_constant(g, random_tensor(type, &SHAPE(2, 4, 4), -1, 1, 1));
    const Value *eig = outputs_of(g, "Eig", "Tout=complex128", square);
    Value inverse = APPLY(g, "MatrixInverse", eig[1]);
    assert_same_matrices(g, times(g, times(g, eig[1], diagonal_matrix(g, eig[0])), inverse),
                         cast(g, square, TYPE_COMPLEX128), "Eig");
}

static Value gradient_of(Graph *g, Function function, Value a) {
    Value y = function(g, a);
    const Tape tape = {.graph = g, .sources = {&a, 1, 1}, .targets = {&y, 1, 1}};
    return *derive_gradients(&tape, &(Value){filled_like(g, y, 1)}, 1);
}

static Value cofactors(Graph *g, Value a) {
    return gradient_of(g, determinant, a);
}

/* Checking the cofactors too reaches the third derivative. */
TEST(determinants_have_derivatives_at_every_rank) {
    static const char *const matrices[] = {
        "[[1,0,0],[0,1,0],[0,0,1]]", "[[1,2,3],[4,5,6],[7,8,9]]", "[[1,2,3],[2,4,6],[0,1,1]]",
        "[[1,2,3],[2,4,6],[3,6,9]]", "[[0,0,0],[0,0,0],[0,0,0]]", "[[0]]",
    };
    check_function(matrices[round], determinant, literal(TYPE_FLOAT64, matrices[round]));
    check_function(matrices[round], cofactors, literal(TYPE_FLOAT64, matrices[round]));
}

TEST(determinants_keep_their_digits_at_any_scale) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value graded = diagonal_matrix(g, constant(g, "[1e12,1,1e-12]"));
    Value ratios = mul(g, cofactors(g, graded), graded);
    assert_close(evaluate_one(g, ratios), literal(TYPE_FLOAT64, "[[1,0,0],[0,1,0],[0,0,1]]"), 1e-14, 1, "cofactors");
    Value wide = diagonal_matrix(g, constant(g, "[1e200,-1e200,1e-200,1e-200]"));
    assert_close(evaluate_one(g, determinant(g, wide)), literal(TYPE_FLOAT64, "-1"), 1e-12, 1, "the determinant");
}

static Value nuclear_norm(Graph *g, Value a) {
    return outputs_of(g, "Svd", "compute_uv=false", a)[0];
}

TEST(tied_values_have_a_gradient) {
    Graph *g = graph_new(test_arena, test_catalog);
    assert_equals(evaluate_one(g, gradient_of(g, nuclear_norm, constant(g, "[[2,0],[0,2]]"))), "[[1,0],[0,1]]");
}

static Value first_eigenvector(Graph *g, Value a) {
    return imaginary_part(g, columns_between(g, outputs_of(g, "SelfAdjointEigV2", NULL, a)[1], NULL, INTS(g, 1)));
}

static Value general_eigenvectors(Graph *g, Value a) {
    return outputs_of(g, "Eig", "Tout=complex128", a)[1];
}

static Value singular_vectors(Graph *g, Value a) {
    const Value *parts = outputs_of(g, "Svd", NULL, a);
    return concat(g, VALUES(parts[1], parts[2]), int_scalar(g, -2));
}

TEST(the_phases_of_complex_vectors_have_true_derivatives) {
    const Tensor *square = random_tensor(TYPE_COMPLEX128, &SHAPE(4, 4), -1, 1, 3);
    check_function("SelfAdjointEigV2", first_eigenvector, square);
    check_function("Eig", general_eigenvectors, square);
    check_function("Svd", singular_vectors, random_tensor(TYPE_COMPLEX128, &SHAPE(2, 3, 5), -1, 1, 3));
    check_function("Svd", singular_vectors, random_tensor(TYPE_COMPLEX128, &SHAPE(5, 3), -1, 1, 3));
}

static void assert_all_nan(Graph *g, Value x) {
    assert_equals(evaluate_one(g, reduced(g, "All", APPLY(g, "IsNan", x), iota(g, rank_value(g, x)))), "true");
}

TEST(what_has_no_answer_is_nan) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value indefinite = constant(g, "[[1,2],[2,1]]");
    assert_all_nan(g, APPLY(g, "Cholesky", indefinite));
    assert_all_nan(g, APPLY(g, "MatrixSquareRoot", indefinite));
    assert_all_nan(g, APPLY(g, "Svd", scaled(g, indefinite, INFINITY)));
    assert_all_nan(g, APPLY(g, "SelfAdjointEigV2", scaled(g, indefinite, NAN)));
    assert_all_nan(g, APPLY(g, "TridiagonalSolve", constant(g, "[[1,0],[1,1],[0,1]]"), indefinite));
}

TEST(least_squares_takes_the_shortest_solution) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = APPLY_WITH(g, "MatrixSolveLs", ATTRS(BOOL_ATTR("fast", false)), constant(g, "[[1,1],[1,1],[1,1]]"),
                         constant(g, "[[1],[2],[3]]"), constant(g, "0"));
    assert_close(evaluate_one(g, x), literal(TYPE_FLOAT64, "[[1],[1]]"), 1e-14, 1, "the solution");
}

TEST(a_matrix_without_columns_has_a_full_basis) {
    Graph *g = graph_new(test_arena, test_catalog);
    assert_equals(evaluate_one(g, *outputs_of(g, "Qr", "full_matrices=true", constant(g, "[[],[]]"))), "[[1,0],[0,1]]");
}

static Value inverse(Graph *g, Value a) {
    return APPLY(g, "MatrixInverse", a);
}

static Value full_basis(Graph *g, Value a) {
    return *outputs_of(g, "Qr", "full_matrices=true", a);
}

typedef struct Refusal {
    Function function;
    const char *matrix;
} Refusal;

static void differentiate(void *argument) {
    const Refusal *refusal = argument;
    Graph *g = graph_new(test_arena, test_catalog);
    evaluate_one(g, gradient_of(g, refusal->function, constant(g, refusal->matrix)));
}

TEST(unsound_requests_are_refused) {
    assert_fails(differentiate, &(Refusal){inverse, "[[1,2],[2,4]]"}, "not invertible");
    assert_fails(differentiate, &(Refusal){inverse, "[[1,2]]"}, "must be square");
    assert_fails(differentiate, &(Refusal){determinant, "[1,2]"}, "no matrix");
    assert_fails(differentiate, &(Refusal){full_basis, "[[1],[2],[3]]"}, "full_matrices");
}

void linalg_tests(TCase *tests) {
    add_rounds(tests, matrix_functions_match_differences, 0, 2);
    add_rounds(tests, factors_multiply_to_their_matrix, 0, 2);
    add_rounds(tests, determinants_have_derivatives_at_every_rank, 0, 6);
    add_test(tests, determinants_keep_their_digits_at_any_scale);
    add_test(tests, tied_values_have_a_gradient);
    add_test(tests, the_phases_of_complex_vectors_have_true_derivatives);
    add_test(tests, what_has_no_answer_is_nan);
    add_test(tests, least_squares_takes_the_shortest_solution);
    add_test(tests, a_matrix_without_columns_has_a_full_basis);
    add_test(tests, unsound_requests_are_refused);
}
