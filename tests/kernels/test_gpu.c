/* What only a GPU can get wrong, held against the CPU. These run when DEVICE=cuda is set. */
#include "kernels/cpu/cpu.h"
#include "ops/formula.h"
#include "runtime/program.h"
#include "tests/support/api.h"
#include "tests/support/op_subject.h"

#include <stdlib.h>

#define SAME_BY(strides) "strides=" strides " padding='SAME'"

/* Each way that a kernel can share its work out. */
static const OpCase SHARINGS[] = {
    {"Mul", "[64,33,36] [33,1]"},
    {"Mul", "[130,510] [510]"},
    {"Transpose", "[3,150,170] int32=[0,2,1]"},
    {"ReverseV2", "[260,256] int32=[1]"},
    {"Slice", "[300,260] int32=[1,1] int32=[299,256]"},
    {"Sum", "[9000,8] int32=0"},
    {"Max", "[3,24000] int32=1"},
    {"Mean", "[20,60,64] int32=[0,2]"},
    {"Sum", "complex[5000,3] int32=0"},
    {"Softmax", "[520,128]"},
    {"BatchMatMulV2", "[3,1,5,7] [1,4,6,7]", "adj_y=true"},
    {"MatMul", "[128,256] [256,128]"},
    {"MatMul", "[256,128] [256,128]", "transpose_a=true"},
    {"Conv2D", "[2,9,8,8] [3,3,4,6]", SAME_BY("[1,2,1,1]")},
    {"Conv2D", "[2,5,4,8] [1,1,4,6]", SAME_BY("[1,1,1,1]")},
    {"Conv3D", "[1,5,6,7,2] [2,3,2,2,3]", SAME_BY("[1,1,1,1,1]") " dilations=[1,2,1,2,1]"},
    {"DepthwiseConv2dNative", "[2,40,41,8] [3,3,8,1]", SAME_BY("[1,1,1,1]")},
    {"DepthwiseConv2dNative", "[1,9,8,3] [2,3,3,2]", SAME_BY("[1,2,2,1]")},
    {"MaxPool", "[2,9,8,4]", "ksize=[1,3,3,1] " SAME_BY("[1,2,2,1]")},
    {"AvgPool", "[2,9,8,6]", "ksize=[1,4,3,1] " SAME_BY("[1,1,2,1]")},
    {"GatherV2", "[3,50,8] int32[700]:0..49 int32=1"},
    {"GatherV2", "[2] int32[0] int32=0"},
    {"UnsortedSegmentMax", "[3000] int32[3000]:-1..2 int32=3"},
    {"Cumsum", "[2,20011] int32=1"},
    {"Cumsum", "[3001,5] int32=0", "reverse=true"},
    {"Cumprod", "[5,40]:0.5..1.5 int32=1"},
    {"Bitcast", "int32[5]:-9..9", "type=uint8"},
    {"MatrixDeterminant", "[2,3,3]"},
    {"FFT", "complex[2,6]"},
    {"TopKV2", "[3,9] int32=4"},
    {"TopKV2", "[3,700] int32=100"},
};

TEST(every_sharing_of_work_matches_the_cpu) {
    const Subject subject = op_subject(&SHARINGS[round], round % 2 ? TYPE_FLOAT64 : TYPE_FLOAT32);
    check_tuned_against_plain(&subject, round % 2 ? 1e-12 : 2e-5);
}

static const Tensor *const *run_on(Device *device, const Graph *g, Values x, const Tensor *const *data, Values y) {
    return program_run(program_new(test_arena, runtime_new(test_arena, device, PLAN_TUNED), g, &x, &y), data);
}

/* Element by element, so that a large result hides no small one. */
static void compare_with_cpu(const Graph *g, Values x, const Tensor *const *data, Values y, double tolerance) {
    const Tensor *const *got = run_on(test_gpu(), g, x, data, y);
    const Tensor *const *expected = run_on(cpu_device(test_arena, cpu_widest_isa()), g, x, data, y);
    for (int i = 0; i < y.count; i++) {
        const int size = type_size(got[i]->type);
        for (int64_t at = 0; at < tensor_count(expected[i]); at++) {
            assert_close(&(Tensor){got[i]->type, SCALAR_SHAPE, (char *)got[i]->data + at * size},
                         &(Tensor){got[i]->type, SCALAR_SHAPE, (char *)expected[i]->data + at * size}, tolerance, 1e-30,
                         formatted(test_arena, "%s, element %d", y.items[i]->node->op->name, (int)at));
        }
    }
}

typedef struct Extremes {
    DType type;
    double tolerance;
    const char *numbers;
    const char *unary;
    const char *binary;
} Extremes;

#define FLOAT_EXTREMES "[0,-0.0,1,-1,0.5,-2.5,3,1e-30,-1e30,80,NaN,Infinity,-Infinity]"
#define TRIGONOMETRY "Sin Cos Tan Sinh Cosh Tanh Asin Acos Atan Asinh Acosh Atanh"
#define FLOAT_UNARY \
    "Neg Abs Sign Floor Ceil Round Sqrt Rsqrt Exp Expm1 Log Log1p Sigmoid IsNan IsInf IsFinite " TRIGONOMETRY
#define REAL_BINARY "AddV2 Sub Mul Maximum Minimum Less LessEqual Equal NotEqual"
#define FLOAT_BINARY REAL_BINARY " RealDiv FloorDiv FloorMod Mod Pow Atan2 _MulOrZero _DivOrZero"
#define INTEGER_BINARY \
    REAL_BINARY " Div FloorDiv FloorMod TruncateMod BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift"

static const Extremes EXTREMES[] = {
    {TYPE_FLOAT32, 2e-6, FLOAT_EXTREMES, FLOAT_UNARY, FLOAT_BINARY},
    {TYPE_FLOAT64, 1e-14, FLOAT_EXTREMES, FLOAT_UNARY, FLOAT_BINARY},
    {TYPE_FLOAT64, 1e-12, "[0.01,0.3,0.9,2.5,7,8.1,17,40]",
     "Erf Erfc Lgamma Digamma Erfinv Ndtri BesselJ0 BesselJ1 BesselY0 BesselY1 BesselI0e BesselI1e BesselK0e BesselK1e "
     "Dawsn Expint FresnelCos FresnelSin Spence",
     "Igamma Igammac NextAfter"},
    {TYPE_FLOAT16, 0, "[0,1,-2.5,65504,6e-8,NaN]", "Neg", "AddV2 Mul"},
    {TYPE_BFLOAT16, 0, "[0,1,-2.5,3e38,NaN]", "Neg", "AddV2 Mul"},
    {TYPE_INT8, 0, "[1,-1,7,-128,127]", "Neg Abs Sign Invert PopulationCount", INTEGER_BINARY},
    {TYPE_INT32, 0, "[1,-1,7,-3,-2147483648,2147483647]", "Neg Abs Sign Invert", INTEGER_BINARY},
    {TYPE_INT64, 0, "[1,-1,7,-3,-9223372036854775807]", "Neg Abs Sign Invert", INTEGER_BINARY},
    {TYPE_UINT64, 0, "[1,7,9223372036854775807]", "Invert PopulationCount", INTEGER_BINARY},
};

static void apply_each(Graph *g, Values *y, const char *names, const Value *x, int count) {
    char *rest = formatted(test_arena, "%s", names);
    for (const char *name = NULL; (name = strsep(&rest, " "));) {
        PUSH(test_arena, y, graph_add_named(g, name, (Attrs){0}, x, count)->y[0]);
    }
}

TEST(instructions_agree_with_the_cpu_on_extreme_numbers) {
    static const DType casts[] = {TYPE_BOOL,   TYPE_UINT8,   TYPE_INT16,   TYPE_INT32,    TYPE_UINT32,   TYPE_INT64,
                                  TYPE_UINT64, TYPE_FLOAT16, TYPE_FLOAT64, TYPE_BFLOAT16, TYPE_COMPLEX64};
    const Extremes *e = &EXTREMES[round];
    const Tensor *numbers = literal(e->type, e->numbers);
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, e->type, &numbers->shape);
    Values y = {0};
    apply_each(g, &y, e->unary, &x, 1);
    apply_each(g, &y, e->binary, (Value[]){x, APPLY(g, "ExpandDims", x, int_scalar(g, 1))}, 2);
    for (int i = 0; i < LENGTH(casts); i++) {
        PUSH(test_arena, &y, cast(g, x, casts[i]));
    }
    compare_with_cpu(g, (Values){&x, 1, 1}, &numbers, y, e->tolerance);
}

/* The axes hold the cuts, and each zero has both signs. */
TEST(complex_functions_take_the_same_side_of_each_cut) {
    const Tensor *parts = literal(TYPE_FLOAT64, "[0,-0.0,1e-9,-0.4,0.7,2,-3,30]");
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_FLOAT64, &parts->shape);
    Value z = APPLY_WITH(g, "Complex", ATTRS(TYPE_ATTR("Tout", TYPE_COMPLEX128)), x,
                         APPLY(g, "ExpandDims", x, int_scalar(g, 1)));
    Values y = {0};
    apply_each(g, &y, "Sqrt Exp Expm1 Log Log1p Sigmoid Conj " TRIGONOMETRY, &z, 1);
    apply_each(g, &y, "Mul RealDiv Pow _DivOrZero", (Value[]){z, plus(g, z, 0.25)}, 2);
    compare_with_cpu(g, (Values){&x, 1, 1}, &parts, y, 1e-13);
}

TEST(complex_functions_overflow_no_sooner_than_the_cpus) {
    const Tensor *parts[] = {literal(TYPE_FLOAT64, round ? "[1e308,-1e308,Infinity,-Infinity,1e40]" : "[711,-711]"),
                             literal(TYPE_FLOAT64, round ? "[1e308,-3,0,-0.0,1e40]" : "[1.5,-1.5]")};
    Graph *g = graph_new(test_arena, test_catalog);
    Value x[] = {graph_input(g, TYPE_FLOAT64, &parts[0]->shape), graph_input(g, TYPE_FLOAT64, &parts[1]->shape)};
    Value z = APPLY_WITH(g, "Complex", ATTRS(TYPE_ATTR("Tout", TYPE_COMPLEX128)), x[0], x[1]);
    Values y = {0};
    apply_each(g, &y, round ? "Asin Acos Atan Asinh Acosh Atanh" : "Sinh Cosh", &z, 1);
    apply_each(g, &y, "RealDiv", (Value[]){z, z}, 2);
    for (int i = 0, count = y.count; i < count; i++) { /* one part may be infinite, and the other not */
        PUSH(test_arena, &y, APPLY_WITH(g, "Imag", ATTRS(TYPE_ATTR("Tout", TYPE_FLOAT64)), y.items[i]));
        y.items[i] = cast(g, y.items[i], TYPE_FLOAT64);
    }
    compare_with_cpu(g, (Values){x, LENGTH(x), LENGTH(x)}, parts, y, 1e-13);
}

TEST(draws_follow_the_cpus_streams) {
    const Tensor *seed = literal(TYPE_INT64, "[3,4]");
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_INT64, &seed->shape);
    Value size = graph_constant(g, literal(TYPE_INT32, "[301]"));
    const Attrs real = ATTRS(TYPE_ATTR("dtype", round ? TYPE_FLOAT64 : TYPE_FLOAT32));
    Value y[] = {APPLY_WITH(g, "StatelessRandomUniform", real, size, x),
                 APPLY_WITH(g, "StatelessTruncatedNormal", real, size, x),
                 APPLY_WITH(g, "RandomStandardNormal", real, size),
                 APPLY(g, "RandomGamma", size, graph_constant(g, literal(TYPE_FLOAT64, "[0.5,3]"))),
                 APPLY(g, "RandomShuffle", APPLY_WITH(g, "RandomUniform", real, size))};
    compare_with_cpu(g, (Values){&x, 1, 1}, &seed, (Values){y, LENGTH(y), LENGTH(y)}, round ? 1e-11 : 2e-4);
}

typedef struct Lookup {
    Program *program;
    const Tensor *indices;
    const Tensor *result;
} Lookup;

static void look_up(void *argument) {
    Lookup *lookup = argument;
    lookup->result = *program_run(lookup->program, &lookup->indices);
}

TEST(a_replayed_plan_sees_new_feeds_and_refuses_bad_ones) {
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_INT32, &SHAPE(2));
    Value y = APPLY(g, "Gather", graph_constant(g, literal(TYPE_FLOAT32, "[10,20,30]")), x);
    Runtime *runtime = runtime_new(test_arena, test_gpu(), PLAN_TUNED);
    Lookup lookup = {program_new(test_arena, runtime, g, &(Values){&x, 1, 1}, &(Values){&y, 1, 1})};
    for (int run = 0; run < 6; run++) {
        lookup.indices = literal(TYPE_INT32, formatted(test_arena, "[%d,1]", run % 3));
        look_up(&lookup);
        assert_equals(lookup.result, formatted(test_arena, "[%d,20]", 10 + 10 * (run % 3)));
    }
    lookup.indices = literal(TYPE_INT32, "[0,-7]");
    const int64_t held = runtime->held_bytes;
    for (int run = 0; run < 3; run++) {
        assert_fails(look_up, &lookup, "the index -7 is outside [0, 3)");
    }
    ck_assert_int_eq(runtime->held_bytes, held);
}

TEST(the_library_computes_on_the_device_that_it_is_given) {
    api_open();
    refused(gtape_configure(api, "device='gpu'"), GTAPE_FAILED, "'gpu' is not one of");
    gtape_tensor *x = doubles("[2,3]");
    gtape_tensor *y = NULL;
    MUST(gtape_configure(api, "device='cuda:999'"));
    refused(gtape_apply(api, "Square", NULL, &x, 1, &y, 1), GTAPE_FAILED, "there is no such GPU");
    MUST(gtape_configure(api, formatted(test_arena, "device='%s'", getenv("DEVICE"))));
    gtape_tape *tape = watching(x, 0);
    expect(slope(tape, OP("Mul", x, OP("Square", x)), x), "[12,27]");
    api_close();
}

/* Few distinct numbers make many ties. The lengths end in the first run, in a run without a partner, and at a run's
 * end. */
TEST(sorting_is_stable_and_puts_nans_first) {
    static const DType types[] = {TYPE_FLOAT32, TYPE_FLOAT64, TYPE_INT32, TYPE_INT64, TYPE_UINT64};
    static const int64_t sizes[][2] = {{37, 37}, {64, 5}, {65, 65}, {330, 3}, {330, 70}, {512, 512}, {1100, 1100}};
    const DType type = types[round];
    const Tensor *numbers = literal(type, type_in(type, FLOATS) ? "[0,-0.0,NaN,Infinity,-Infinity,1e-40,-1e-40,2,-2]"
                                          : type == TYPE_UINT64 ? "[0,1,9223372036854775807,18446744073709551615]"
                                          : type == TYPE_INT64  ? "[0,-1,9223372036854775807,-9223372036854775808]"
                                                                : "[0,-1,2147483647,-2147483648]");
    for (int i = 0; i < LENGTH(sizes); i++) {
        const Tensor *picks =
            random_tensor(TYPE_INT32, &SHAPE(3, sizes[i][0]), 0, (double)tensor_count(numbers) - 1, i);
        Tensor *rows = tensor_new(test_arena, type, &picks->shape);
        for (int64_t at = 0; at < tensor_count(rows); at++) {
            tensor_set(rows, at, tensor_get(numbers, tensor_integer(picks, at)));
        }
        Graph *g = graph_new(test_arena, test_catalog);
        Value x = graph_input(g, type, &rows->shape);
        Value y = graph_add_named(g, "TopKV2", (Attrs){0}, VALUES(x, int_scalar(g, sizes[i][1])))->y[1];
        compare_with_cpu(g, (Values){&x, 1, 1}, (const Tensor *[]){rows}, (Values){&y, 1, 1}, 0);
    }
}

/* Each feed is needed, and each result is complete, at another point of the run. New feeds show a copy that came early.
 */
TEST(copies_that_run_beside_the_computing_are_in_order) {
    enum { FEEDS = 3, COUNT = 100000 };
    Graph *g = graph_new(test_arena, test_catalog);
    Value x[FEEDS];
    Value y[FEEDS];
    for (int i = 0; i < FEEDS; i++) {
        x[i] = graph_input(g, TYPE_INT32, &SHAPE(COUNT));
        y[i] = APPLY(g, "Cumsum", i ? add(g, y[i - 1], x[i]) : x[i], int_scalar(g, 0));
    }
    const Values inputs = {x, FEEDS, FEEDS};
    const Values outputs = {y, FEEDS, FEEDS};
    Program *program = program_for(g, inputs, outputs, test_gpu(), PLAN_TUNED);
    for (int run = 0; run < 5; run++) {
        const Tensor *data[FEEDS];
        for (int i = 0; i < FEEDS; i++) {
            data[i] = random_tensor(TYPE_INT32, &SHAPE(COUNT), -9, 9, FEEDS * run + i);
        }
        const Tensor *const *got = program_run(program, data);
        const Tensor *const *expected = run_on(cpu_device(test_arena, cpu_widest_isa()), g, inputs, data, outputs);
        for (int i = 0; i < FEEDS; i++) {
            ck_assert(memcmp(got[i]->data, expected[i]->data, tensor_bytes(got[i])) == 0);
        }
    }
}

/* 17 million floats go round the pinned slots twice. */
TEST(a_tensor_larger_than_the_stage_travels_whole) {
    const Tensor *data = random_tensor(TYPE_FLOAT32, &SHAPE(17000004), -1, 1, 1);
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, data->type, &data->shape);
    Value y = APPLY_WITH(g, "Bitcast", ATTRS(TYPE_ATTR("type", TYPE_INT32)), x);
    ck_assert(memcmp((*evaluate(g, (Values){&x, 1, 1}, &data, (Values){&y, 1, 1}))->data, data->data,
                     tensor_bytes(data)) == 0);
}

/* Element [i, j] of 2^31 + 2^16 is i + j, stored whole by the scan. Its last row sums to a known number. */
TEST(indices_reach_past_two_to_the_31) {
    enum { ROWS = (1 << 15) + 1, COLUMNS = 1 << 16 };
    Graph *g = graph_new(test_arena, test_catalog);
    Value x = graph_input(g, TYPE_INT32, &SCALAR_SHAPE);
    const Tensor *zero = literal(TYPE_INT32, "0");
    Value down = APPLY(g, "Range", int_scalar(g, 0), int_scalar(g, ROWS), int_scalar(g, 1));
    Value across = APPLY(g, "Range", int_scalar(g, 0), int_scalar(g, COLUMNS), int_scalar(g, 1));
    Value table = add(g, APPLY(g, "ExpandDims", add(g, down, x), int_scalar(g, 1)), across);
    Value sums = APPLY(g, "Cumsum", APPLY(g, "BitwiseAnd", table, int_scalar(g, 1)), int_scalar(g, 1));
    Value y[] = {APPLY(g, "Sum", cast(g, table, TYPE_INT64), graph_constant(g, literal(TYPE_INT32, "[0,1]"))),
                 APPLY(g, "Max", APPLY(g, "Gather", sums, add(g, x, int_scalar(g, ROWS - 1))), int_scalar(g, 0))};
    const Tensor *const *got = evaluate(g, (Values){&x, 1, 1}, &zero, (Values){y, LENGTH(y), LENGTH(y)});
    ck_assert_int_eq(tensor_integer(got[0], 0), (int64_t)ROWS * COLUMNS / 2 * (ROWS + COLUMNS - 2));
    ck_assert_int_eq(tensor_integer(got[1], 0), COLUMNS / 2);
}

void gpu_tests(TCase *tests) {
    if (!tests_use_gpu()) {
        return;
    }
    add_rounds(tests, every_sharing_of_work_matches_the_cpu, 0, LENGTH(SHARINGS));
    add_rounds(tests, instructions_agree_with_the_cpu_on_extreme_numbers, 0, LENGTH(EXTREMES));
    add_test(tests, complex_functions_take_the_same_side_of_each_cut);
    add_rounds(tests, complex_functions_overflow_no_sooner_than_the_cpus, 0, 2);
    add_rounds(tests, draws_follow_the_cpus_streams, 0, 2);
    add_test(tests, a_replayed_plan_sees_new_feeds_and_refuses_bad_ones);
    add_test(tests, the_library_computes_on_the_device_that_it_is_given);
    add_rounds(tests, sorting_is_stable_and_puts_nans_first, 0, 5);
    add_test(tests, copies_that_run_beside_the_computing_are_in_order);
    add_test(tests, a_tensor_larger_than_the_stage_travels_whole);
    if (getenv("HUGE_TENSORS")) { /* 17 GiB of them */
        add_test(tests, indices_reach_past_two_to_the_31);
    }
}
