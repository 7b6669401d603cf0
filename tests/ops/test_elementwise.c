/* Exact values of elementwise ops and their derivatives, above all at zeros and singular points. */
#include "autodiff/derivatives.h"
#include "ops/formula.h"
#include "tests/support/trial.h"

typedef struct Fact {
    const char *op;
    const char *inputs; /* literals, separated by spaces */
    const char *by;     /* the inputs that it is differentiated by, in turn: "" for the value, "01" for a mixed slope */
    const char *expected;
    DType type; /* float64 if none is given */
} Fact;

#define Z(re, im) "{\"re\":" #re ",\"im\":" #im "}"

static const Fact facts[] = {
    /* Zeros that decide, and the derivatives at them. */
    {"MulNoNan", "[inf,nan,2] [0,0,3]", "", "[0,0,6]"},
    {"MulNoNan", "5 0", "1", "5"},
    {"Xlogy", "[0,0,0] [0,-1,inf]", "", "[0,0,0]"},
    {"Xlogy", "[0,0] [2,0]", "0", "[0.6931471805599453,0]"},
    {"Xlogy", "0 4", "10", "0.25"},
    {"Xlog1py", "[0,0] [-1,1]", "1", "[0,0]"},
    {"Xdivy", "[0,0] [0,4]", "0", "[0,0.25]"},
    {"Xdivy", "0 2", "01", "-0.25"},
    {"DivNoNan", "1 0", "1", "0"},
    {"Pow", "[inf,1] [-1,inf]", "1", "[0,0]"},
    {"Pow", "[0,inf] [0,0]", "0", "[0,0]"},
    {"SqrtGrad", "0 0", "", "0"},
    {"RsqrtGrad", "inf 0", "", "0"},
    {"ReciprocalGrad", "3 0", "1", "-9"},
    {"Atan2", "1e-200 1e-200", "0", "5e199"},
    {"Asinh", "1e200", "0", "1e-200"},
    {"Mod", "[-7,7] [2,-2]", "1", "[3,3]"},
    {"TruncateDiv", "[-7,7] [2,2]", "", "[-3,3]"},

    /* Removable singularities, to higher orders too. */
    {"BesselI1", "0", "0", "0.5"},
    {"BesselI1", "0", "000", "0.375"},
    {"BesselI1e", "0", "0", "0.5"},
    {"BesselJ0", "0", "00", "-0.5"},
    {"BesselJ1", "0", "00000", "0.3125"},
    {"Spence", "1", "0", "-1"},
    {"Spence", "1", "00", "0.5"},
    {"Igamma", "[1,2,3] [0,0,0]", "1", "[1,0,0]"},
    {"Igamma", "[1,2,3] [0,0,0]", "11", "[-1,1,0]"},
    {"Igamma", "[2,2] [0,inf]", "0", "[0,0]"},
    {"Betainc", "[1,3,900] [4,1,900] [0,1,0]", "2", "[4,3,0]"},

    /* Values from 50-digit arithmetic on each branch of a kernel. */
    {"Digamma", "-7.7", "", "-0.17774844371896933"},
    {"Lgamma", "0.3", "000", "-75.27253658872604"},
    {"Polygamma", "2 -4.3", "", "68.79460049528241"},
    {"Zeta", "2 1", "", "1.6449340668482264"},
    {"Zeta", "2.5 0.5", "0", "3.4562202257347123"},
    {"Erfinv", "0.3", "", "0.2724627147267543"},
    {"Erfinv", "-0.999", "", "-2.3267537655135246"},
    {"Ndtri", "1e-300", "", "-37.0470962993612"},
    {"Dawsn", "2", "", "0.30134038892379195"},
    {"Dawsn", "-7", "", "-0.0721809746582363"},
    {"Expint", "3", "", "9.933832570625416"},
    {"Expint", "50", "", "1.058563689713169e+20"},
    {"FresnelCos", "1.5", "", "0.4452611760398215"},
    {"FresnelCos", "-30.25", "", "-0.48952767355011445"},
    {"FresnelSin", "1.5", "", "0.6975049600820931"},
    {"FresnelSin", "1.7", "", "0.5491959403215686"},
    {"Spence", "0.2", "", "1.0747946000082484"},
    {"Spence", "9", "", "-3.6856760007574065"},
    {"BesselI0", "3", "", "4.8807925858650245"},
    {"BesselI0", "713", "", "6.705128263670996e+307"},
    {"BesselI1e", "-26", "", "-0.07709652456966624"},
    {"BesselK0", "1e-9", "", "20.839197352604824"},
    {"BesselK1e", "400", "", "0.06272441016827716"},
    {"Igamma", "2.5 1", "", "0.15085496391539036"},
    {"Igamma", "1000 990", "", "0.3795213785379639"},
    {"Igammac", "3 200", "", "2.7956093736608836e-83"},
    {"Igammac", "2e8 200030000", "", "0.016950895488103208"},
    {"Igamma", "1e-12 1.1", "0", "-0.1859909045364474"},
    {"Igamma", "31 30", "0", "-0.07183552000363146"},
    {"Igamma", "2 3", "00", "-0.07930861629645541"},
    {"RandomGammaGrad", "3 1e-200", "", "1.5392437875574698e-198"},
    {"Betainc", "0.02 7 0.1", "", "0.9922242517532329"},
    {"Betainc", "150 140 0.52", "", "0.5368858761356703"},
    {"Betainc", "0.02 7 0.1", "0", "-0.39361469465139004"},
    {"Betainc", "2 3 0.9", "1", "0.007619564844077965"},

    /* Poles, and points outside the domain. */
    {"Digamma", "[0,-2]", "", "[nan,nan]"},
    {"Zeta", "[1,0.5,2,2.5] [1,1,-1,-0.5]", "", "[inf,nan,inf,nan]"},
    {"Polygamma", "0.5 1", "", "nan"},
    {"Igamma", "-0.5 1", "0", "nan"},
    {"Erfinv", "[1,2]", "", "[inf,nan]"},

    /* Complex numbers. A gradient is the conjugate of the derivative. */
    {"Square", Z(1, 2), "0", Z(2, -4), TYPE_COMPLEX128},
    {"Pow", "[0,0] [0,2]", "", "[1,0]", TYPE_COMPLEX128},
    {"Pow", "[0,0,0] [0,1,2]", "0", "[0,1,0]", TYPE_COMPLEX128},
    {"Sign", "[0," Z(3, 4) "]", "", "[0," Z(0.6, 0.8) "]", TYPE_COMPLEX128},
    {"Sign", Z(3, 4), "0", "0", TYPE_COMPLEX128},
    {"ComplexAbs", "[0," Z(3, 4) "]", "0", "[0," Z(0.6, 0.8) "]", TYPE_COMPLEX64},
    {"Expm1", Z(1e-20, 2e-20), "", Z(1e-20, 2e-20), TYPE_COMPLEX128},
    {"Log1p", Z(1e-20, 2e-20), "", Z(1e-20, 2e-20), TYPE_COMPLEX128},
    {"SquaredDifference", Z(3, 4) " 0", "", "25", TYPE_COMPLEX128},
    {"_MulOrZero", "0 inf", "", "0", TYPE_COMPLEX128},
    {"_DivOrZero", "[0,inf] [0,inf]", "", "[0,0]", TYPE_COMPLEX128},

    /* 16-bit floats round once, and overflow only if the result does. */
    {"AddN", "256 1 1", "", "258", TYPE_BFLOAT16},
    {"AddN", "60000 60000 -60000", "", "60000", TYPE_FLOAT16},
    {"Softsign", "511", "0", "3.814697265625e-6", TYPE_FLOAT16},
    {"Atan", "512", "0", "3.814697265625e-6", TYPE_FLOAT16},

    /* Short integers keep their own width. */
    {"LeftShift", "[1,1,3] [-1,100,6]", "", "[1,-128,-64]", TYPE_INT8},
    {"RightShift", "[-128,64] [100,3]", "", "[-1,8]", TYPE_INT8},
    {"PopulationCount", "[-1,5]", "", "[16,2]", TYPE_INT16},
    {"Invert", "5", "", "4294967290", TYPE_UINT32},
    {"TruncateMod", "[-7,-2147483648] [2,-1]", "", "[-1,0]", TYPE_INT32},
};

TEST(values_and_derivatives_are_exact) {
    const Fact *fact = &facts[round];
    Graph *g = graph_new(test_arena, test_catalog);
    Values x = {0};
    Tensors fed = {0};
    char *rest = formatted(test_arena, "%s", fact->inputs);
    for (const char *word = NULL; (word = strsep(&rest, " "));) {
        const Tensor *input = literal(fact->type ? fact->type : TYPE_FLOAT64, word);
        PUSH(test_arena, &fed, input);
        PUSH(test_arena, &x, graph_input(g, input->type, &input->shape));
    }
    Value y = graph_add_named(g, fact->op, NO_ATTRS, x.items, x.count)->y[0];
    for (const char *by = fact->by; *by; by++) {
        const Tape tape = {.graph = g, .sources = {&x.items[*by - '0'], 1, 1}, .targets = {&y, 1, 1}};
        y = *derive_gradients(&tape, (Value[]){filled_like(g, y, 1)}, 1);
    }
    assert_close(*evaluate(g, x, fed.items, (Values){&y, 1, 1}), literal(y->type, fact->expected), 1e-12, 0,
                 formatted(test_arena, "%s(%s) by '%s'", fact->op, fact->inputs, fact->by));
}

/* An emitted graph spells the zero rule in stock ops, which must agree with the kernel on every pair of operands. */
TEST(the_legalized_zero_rule_agrees_with_its_kernel) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value row = graph_constant(g, literal(TYPE_FLOAT64, "[0,2,inf,-inf,nan]"));
    Value column = expand_dims(g, row, 1);
    Value y = round ? div_or_zero(g, column, row) : mul_or_zero(g, column, row);
    const Op *op = y->node->op;
    assert_close(evaluate_one(g, op->legalize(g, y->node)), evaluate_one(g, y), 0, 0, op->name);
}

TEST(legalized_zero_rule_masks_complex_infinities) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value a = graph_constant(g, literal(TYPE_COMPLEX64, "[0,0," Z(0, "inf") ",4]"));
    Value b = graph_constant(g, literal(TYPE_COMPLEX64, "[0," Z(1, "nan") "," Z(0, "inf") ",2]"));
    const Node *quotient = div_or_zero(g, a, b)->node;
    const Node *product = mul_or_zero(g, scalar_like(g, b, 0), b)->node;
    assert_equals(evaluate_one(g, quotient->op->legalize(g, quotient)), "[0,0,0,2]");
    assert_equals(evaluate_one(g, product->op->legalize(g, product)), "[0,0,0,0]");
}

TEST(sums_of_complex64_are_kept_in_complex128) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value terms = graph_constant(g, literal(TYPE_COMPLEX64, "[" Z(0, 1e9) "," Z(1, 1) "," Z(0, -1e9) "]"));
    assert_equals(evaluate_one(g, reduced(g, "Sum", terms, INTS(g, 0))), Z(1, 1));
}

void elementwise_tests(TCase *tests) {
    add_rounds(tests, values_and_derivatives_are_exact, 0, LENGTH(facts));
    add_rounds(tests, the_legalized_zero_rule_agrees_with_its_kernel, 0, 2);
    add_test(tests, legalized_zero_rule_masks_complex_infinities);
    add_test(tests, sums_of_complex64_are_kept_in_complex128);
}
