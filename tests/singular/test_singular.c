/* Derivatives at points where the ops are singular. Each function is paired with a twin that equals it, or at least its
 * Taylor polynomial, and whose ops are regular there. Every case runs at once and traced, in float64 and float32. */
#include "tests/support/expression.h"

typedef struct Twins {
    const char *function;
    const char *twin;
    const char *point;
    int orders;
} Twins;

#define SQUARES "Sum{keep_dims=true}(Square(x),#-1)"
#define SYMMETRIC "Mul(0.5,AddV2(x,Transpose(x,#[1,0])))"
#define WEIGHED(matrix) "Mul([[1,-2,3],[0.5,4,-1],[2,1,-3]]," matrix ")"
#define SPECTRAL(f) WEIGHED("MatMul{transpose_b=true}(Mul(" f "(SelfAdjointEigV2(" SYMMETRIC ")),p),p)")
#define IDENTITY "[[1,0,0],[0,1,0],[0,0,1]]"
#define ZEROS "[[0,0,0],[0,0,0],[0,0,0]]"
#define SQUASHED(h) "Mul(Tanh(r=Sqrt(Sum(Square(h=" h "),#0))),DivNoNan(h,r))"
#define FIRST(batch) "GatherV2(" batch ",#0,#0)"

static const Twins smooth[] = {
    /* Zero meets infinity. */
    {"RealDiv(Sin(x),x)", "Sub(1,RealDiv(Square(x),6))", "[0]", 3},
    {"SelectV2(Equal(x,0),1,RealDiv(Expm1(x),x))", "AddV2(RealDiv(x,2),RealDiv(Square(x),6))", "[0]", 2},
    {"SelectV2(Equal(x,0),1.1283791670955126,RealDiv(Erf(x),x))", "Mul(Square(x),-0.3761263890318375)", "[0]", 2},
    {"Mul(DivNoNan(x,r=Sqrt(" SQUARES ")),Sin(r))", "Mul(x,Sub(1,RealDiv(" SQUARES ",6)))", "[0,0,0]", 3},
    {"Cos(Sqrt(" SQUARES "))", "Mul(-0.5," SQUARES ")", "[0,0]", 2},
    {"Cos(Sqrt(x))", "Sub(RealDiv(Square(x),24),RealDiv(x,2))", "[0]", 2},
    {"Square(Acos(x))", "AddV2(Mul(2,d=Sub(1,x)),RealDiv(Square(d),3))", "[1]", 2},
    {"Sqrt(Pow(x,4))", "Square(x)", "[0,1]", 2},
    {"Exp(Log(x))", "x", "[0,2]", 2},
    {"Mul(Sign(x),Log1p(Abs(x)))", "x", "[0]", 1},
    {"Cos(Abs(x))", "Cos(x)", "[0,0.5]", 2},
    {"AddV2(Maximum(x,0),Expm1(Minimum(x,0)))", "x", "[0]", 1},
    {"SelectV2(Equal(" FIRST("x") ",0),1,RealDiv(Expm1(" FIRST("x") ")," FIRST("x") "))", "Mul(x,0.5)", "[0]", 1},
    /* The features are narrow beside the point's own size, or the point is reached only through a stopped value. */
    {SQUASHED("Mul(x,100000)"), "Mul(x,100000)", "[0,0]", 1},
    {SQUASHED("Sub(x,100000)"), "x", "[100000,100000]", 1},
    {"Mul(Sign(x),Log1p(Abs(x)))", "Mul(x,[1,0.000001])", "[0,999999]", 1},
    {SQUASHED("AddV2(x,StopGradient(Sub(Round(x),x)))"), "x", "[0.25,0.125]", 1},
    {"Cos(Sqrt(Sum(Square(Sub(x,StopGradient(x))),#0)))", "Mul(-0.5,Square(Sub(x,[1,2])))", "[1,2]", 2},
    /* The operands leave the range of float32. */
    {"Log(Sum(Exp(Neg(Square(x))),#0))", "Sub(Softplus(Sub(a=Square(GatherV2(x,#0,#0)),Square(GatherV2(x,#1,#0)))),a)",
     "[12,12.125]", 1},
    /* Idioms. */
    {"Log(Softmax(x))", "LogSoftmax(x)", "[0,2000]", 2},
    {"Log(Sigmoid(x))", "Neg(Softplus(Neg(x)))", "[-2000,1]", 2},
    {"Log(RealDiv(1,AddV2(1,Exp(Neg(x)))))", "Neg(Softplus(Neg(x)))", "[-100,1]", 1},
    {"AddV2(Relu(Sub(x,c=1)),Log1p(Exp(Neg(Abs(Sub(x,c))))))", "Softplus(Sub(x,1))", "[1,2]", 2},
    {"Log1p(Exp(x))", "Softplus(x)", "[2000,1]", 2},
    {"AddV2(Relu(x),Log1p(Exp(Neg(Abs(x)))))", "Softplus(x)", "[0,-1,2]", 3},
    {"AddV2(Maximum(x,0),Log1p(Exp(Neg(Abs(x)))))", "Softplus(x)", "[0,-1,2]", 3},
    {"Sub(Minimum(0,x),Softplus(Neg(Abs(x))))", "Neg(Softplus(Neg(x)))", "[0,-1,2]", 3},
    {"AddV2(m=Maximum(x,c=[1,2]),Log1p(Exp(Sub(Minimum(x,c),m))))", "Softplus(Sub(x,[1,2]))", "[1,1]", 3},
    {"AddV2(Mul(Mul(0.5,m=Minimum(a=Abs(x),1)),m),Sub(a,m))", "Mul(0.5,Square(x))", "[0,0.5]", 2},
    {"Square(EuclideanNorm(x,#0))", SQUARES, "[0,0]", 2},
    /* Eigenvalues or singular values are tied, or nearly, or a matrix is singular. */
    {SPECTRAL("Reciprocal"), WEIGHED("MatrixInverse(" SYMMETRIC ")"), "[[2,1,1],[1,2,1],[1,1,2]]", 2},
    {SPECTRAL("Reciprocal"), WEIGHED("MatrixInverse(" SYMMETRIC ")"), "[[2,1,1],[1,2,1],[1,1,2.0000000000001]]", 2},
    {SPECTRAL("Reciprocal"), WEIGHED("MatrixInverse(" SYMMETRIC ")"), "[[2,1,1],[1,2,1],[1,1,2.00001]]", 2},
    {SPECTRAL("Square"), WEIGHED("MatMul(s=" SYMMETRIC ",s)"), ZEROS, 2},
    {WEIGHED("MatMul{transpose_b=true}(Mul(Reciprocal(Svd(x)),q),p)"), WEIGHED("MatrixInverse(x)"), IDENTITY, 2},
    {"Square(Svd(x))", "Square(x)", ZEROS, 2},
    {"Mul(LogMatrixDeterminant(x),Exp(p))", "MatrixDeterminant(x)", "[[1,2,3],[2,4,6],[1,0,1]]", 2},
    {WEIGHED("MatMul(Qr(x),p)"), WEIGHED("x"), "[[1,2,0],[2,4,0],[3,6,0]]", 1},
    /* A true kink keeps its convention beside them. */
    {"AddV2(" SPECTRAL("Reciprocal") ",AddV2(Relu(x),Abs(x)))",
     "AddV2(" WEIGHED("MatrixInverse(" SYMMETRIC ")") ",Mul(x,Mul(2," IDENTITY ")))", IDENTITY, 2},
    {"AddV2(" SQUASHED("x") ",Mul(0.125,Abs(x)))", "x", "[0,0]", 1},
    {"AddV2(" SQUASHED("x") ",Mul(0.01,Sqrt(" SQUARES ")))", "x", "[0,0]", 1},
    {"DivNoNan(AddV2(Square(x),x),x)", "Mul(x,[0,1])", "[0,2]", 1},
    {"Exp(Abs(x))", "Mul(Exp(x),[0,1])", "[0,2]", 2},
    {"Sqrt(" SQUARES ")", "Mul(x,0)", "[0,0]", 1},
    /* A mask holds, through products and factorizations too. */
    {"SelectV2(Greater(x,0),Mul(x,Log(x)),0)", "Mul(s=AddV2(Mul(x,[0,1]),[1,0]),Log(s))", "[0,0.5]", 2},
    {"Sqrt(Sum(Square(Sub(ExpandDims(x,#1),x)),#-1))", "Mul(2,Abs(Sum(Mul(x,[[1],[-1]]),#0)))", "[[1],[3]]", 2},
    {FIRST("Tanh(MatMul([[1,2],[NaN,Infinity]],x))"), "Tanh(MatMul([[1,2]],x))", "[[0.25,0.5],[-0.5,0.125]]", 2},
    {FIRST("Cholesky(Mul(x,[[[1]],[[-1]]]))"), "Cholesky(x)", "[[4,1],[1,3]]", 2},
    {FIRST("MatrixSquareRoot(Mul(x,[[[1]],[[-1]]]))"), "MatrixSquareRoot(x)", "[[4,1],[1,3]]", 1},
    {FIRST("AddV2(Mul(0,LogMatrixDeterminant(Mul(x,[[[1]],[[0]]]))),p)"), "Log(MatrixDeterminant(x))", "[[4,1],[1,3]]",
     2},
};

enum { WAYS = 4 };

static gtape_tensor *computed(const char *function, gtape_tensor *x, int order, bool is_traced) {
    if (!is_traced) {
        return derivative_of(function, x, order);
    }
    MUST(gtape_trace_begin(api));
    gtape_tensor *derivative = derivative_of(function, placeholder("x", x->value.type, x->value.shape), order);
    return *CALL(traced(NULL, &derivative, 1), x);
}

TEST(a_function_has_the_derivatives_of_its_twin) {
    const Twins *twins = &smooth[round % LENGTH(smooth)];
    const int way = round / LENGTH(smooth);
    const DType type = way < 2 ? TYPE_FLOAT64 : TYPE_FLOAT32;
    gtape_tensor *x = typed(type, twins->point);
    for (int order = 1; order <= twins->orders; order++) {
        assert_close(contents(computed(twins->function, x, order, way % 2)),
                     contents(derivative_of(twins->twin, x, order)), type == TYPE_FLOAT64 ? 1e-7 : 1e-5, 1,
                     formatted(test_arena, "order %d of %s", order, twins->function));
    }
}

TEST(a_jordan_block_has_the_gradient_of_its_trace) {
    gtape_tensor *x = doubles("[[2,1,0],[0,2,1],[0,0,2]]");
    gtape_tensor *gradient = derivative_of("Real{Tout=float64}(Square(Eig{Tout=complex128}(x)))", x, 1);
    assert_close(contents(gradient), literal(TYPE_FLOAT64, "[[4,0,0],[2,4,0],[0,2,4]]"), 1e-8, 1, "the gradient");
}

TEST(a_limit_has_the_same_bits_every_time) {
    gtape_tensor *x = doubles(IDENTITY);
    const Tensor *first = contents(derivative_of(SPECTRAL("Log"), x, 1));
    derivative_of(SPECTRAL("Log"), doubles("[[3,0,0],[0,3,0],[0,0,1]]"), 1);
    ck_assert_mem_eq(contents(derivative_of(SPECTRAL("Log"), x, 1))->data, first->data, tensor_bytes(first));
}

static void assert_refused(const char *function, const char *point, const char *words) {
    gtape_tensor *x = doubles(point);
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *y = expression_of(function, x);
    gtape_tensor *gradient = NULL;
    refused(gtape_tape_gradient(api, tape, &y, 1, &x, 1, NULL, &gradient), GTAPE_FAILED, words);
}

TEST(what_cannot_be_established_is_refused_by_name) {
    assert_refused("AddV2(SelfAdjointEigV2(x),Pow(p,4))", "[[1,0],[0,1]]", "SelfAdjointEigV2");
    assert_refused("AddV2(LogMatrixDeterminant(x),p)", "[[1,2],[2,4]]", "LogMatrixDeterminant");
    assert_refused("Log(Sum(Exp(Neg(Square(x))),#0))", "[40,41]", "rounds to zero");
}

TEST(an_infinite_slope_stays_infinite) {
    expect(derivative_of("Sqrt(x)", doubles("[0,4]"), 1), "[Infinity,0.25]");
}

/* The expected numbers are mpmath's. */
TEST(tails_keep_their_digits) {
    static const struct {
        const char *function;
        const char *point;
        int order;
        const char *expected;
    } tails[] = {
        {"Sigmoid(x)", "45", 1, "2.8625185805493937e-20"},
        {"Tanh(x)", "-30", 1, "3.502604305078608e-26"},
        {"Tanh(x)", "1e-12", 2, "-2e-12"},
        {"Softplus(x)", "45", 2, "2.8625185805493937e-20"},
        {FIRST("Softmax(x)"), "[45,0]", 1, "[2.8625185805493937e-20,-2.8625185805493937e-20]"},
        {FIRST("LogSoftmax(x)"), "[45,0]", 0, "-2.8625185805493937e-20"},
        {FIRST("LogSoftmax(x)"), "[45,0]", 1, "[2.8625185805493937e-20,-2.8625185805493937e-20]"},
        {"Asin(x)", "1e-15", 2, "1e-15"},
        {"Acos(x)", "1e-15", 2, "-1e-15"},
        {"Atanh(x)", "1e-15", 2, "2e-15"},
        {"EuclideanNorm(x,#0)", "[3e200,4e200]", 1, "[0.6,0.8]"},
        {"EuclideanNorm(x,#0)", "[3e-200,4e-200]", 0, "5e-200"},
    };
    for (int i = 0; i < LENGTH(tails); i++) {
        assert_close(contents(derivative_of(tails[i].function, doubles(tails[i].point), tails[i].order)),
                     literal(TYPE_FLOAT64, tails[i].expected), 1e-12, 0, tails[i].function);
    }
}

static void open_on_tested_device(void) {
    api_open();
    api->device.kind = tests_use_gpu() ? DEVICE_CUDA : DEVICE_CPU;
}

void singular_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_on_tested_device, api_close);
    add_rounds(tests, a_function_has_the_derivatives_of_its_twin, 0, WAYS * LENGTH(smooth));
    add_test(tests, a_jordan_block_has_the_gradient_of_its_trace);
    add_test(tests, a_limit_has_the_same_bits_every_time);
    add_test(tests, what_cannot_be_established_is_refused_by_name);
    add_test(tests, an_infinite_slope_stays_infinite);
    add_test(tests, tails_keep_their_digits);
}
