/* Compiled maps must give the very bits of the loops that they stand in for. */
#include "kernels/cpu/kernels.h"
#include "ops/formula.h"
#include "runtime/program.h"
#include "tests/support/trial.h"

#include <float.h>
#include <math.h>

static const Tensor *const *run_on_cpu(const Graph *g, Values x, const Tensors *data, Values y, Isa isa,
                                       bool compiles) {
    Cpu *cpu = (Cpu *)cpu_device(test_arena, isa);
    cpu->compiles &= compiles;
    cpu->device.kernels[STEP_BATCH_TILES] = NULL;
    Runtime *runtime = runtime_new(test_arena, &cpu->device, PLAN_TUNED);
    const Tensor *const *results = program_run(program_new(test_arena, runtime, g, &x, &y), data->items);
    ck_assert_int_eq(cpu->compiled.count > 0, compiles && cpu->isa >= ISA_AVX2);
    return results;
}

static void assert_same_bits_on(Isa isa, const Graph *g, Values x, const Tensors *data, Values y) {
    const Tensor *const *expected = run_on_cpu(g, x, data, y, isa, false);
    const Tensor *const *got = run_on_cpu(g, x, data, y, isa, true);
    for (int output = 0; output < y.count; output++) {
        for (int64_t i = 0, count = tensor_count(expected[output]); i < count; i++) {
            const double a = tensor_real(got[output], i);
            const double b = tensor_real(expected[output], i);
            if (isnan(b) ? !isnan(a) : a != b || !signbit(a) != !signbit(b)) {
                ck_abort_msg("output %d has %a at %lld, and not %a", output, a, (long long)i, b);
            }
        }
    }
}

static void assert_same_bits(const Graph *g, Values x, const Tensors *data, Values y) {
    for (Isa isa = (Isa)min_i64(ISA_AVX2, cpu_widest_isa()); isa <= cpu_widest_isa(); isa++) {
        assert_same_bits_on(isa, g, x, data, y);
    }
}

static Value input_of(Graph *g, Values *x, Tensors *data, const Tensor *tensor) {
    PUSH(test_arena, data, tensor);
    PUSH(test_arena, x, graph_input(g, tensor->type, &tensor->shape));
    return x->items[x->count - 1];
}

static const char *const UNARY[] = {"Neg", "Abs", "Floor", "Ceil", "Rint", "Sqrt", "Rsqrt", "Tanh"};
static const char *const BINARY[] = {"AddV2",   "Sub",     "Mul",        "RealDiv",
                                     "Maximum", "Minimum", "_MulOrZero", "_DivOrZero"};
static const char *const COMPARISONS[] = {"Equal", "NotEqual", "Less", "LessEqual", "Greater"};

enum { FORMULAS = LENGTH(UNARY) + LENGTH(BINARY) + LENGTH(COMPARISONS) + 4 };

static Value formula(Graph *g, int number, Value a, Value b) {
    if (number < LENGTH(UNARY)) {
        return APPLY(g, UNARY[number], a);
    }
    if ((number -= LENGTH(UNARY)) < LENGTH(BINARY)) {
        return APPLY(g, BINARY[number], a, b);
    }
    if ((number -= LENGTH(BINARY)) < LENGTH(COMPARISONS)) {
        return where(g, APPLY(g, COMPARISONS[number], a, b), a, neg(g, b));
    }
    Value first = APPLY(g, number % 2 ? "IsNan" : "IsFinite", a);
    Value second = APPLY(g, "LogicalNot", APPLY(g, "Less", a, b));
    return cast(g, (number % 4 < 2 ? both : either)(g, first, second), a->type);
}

TEST(each_instruction_agrees_on_every_pair_of_odd_numbers) {
    const DType type = round % 2 ? TYPE_FLOAT32 : TYPE_FLOAT64;
    const double tiny = round % 2 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    const double huge = round % 2 ? FLT_MAX : DBL_MAX;
    const double sizes[] = {0, tiny, 0.3, 0.5, 1, 1.5, 2.5, 0x1p23 + 1, huge, INFINITY, NAN};
    const int64_t numbers = (int64_t)2 * LENGTH(sizes);
    Tensor *a = tensor_new(test_arena, type, &SHAPE(3 * numbers * numbers + 3));
    Tensor *b = tensor_new(test_arena, type, &a->shape);
    for (int64_t i = 0; i < tensor_count(a); i++) {
        tensor_set(a, i, (Number){(i % 2 ? -1 : 1) * sizes[i % numbers / 2], 0});
        tensor_set(b, i, (Number){(i / numbers % 2 ? -1 : 1) * sizes[i / numbers % numbers / 2], 0});
    }
    Graph *g = graph_new(test_arena, test_catalog);
    Values x = {0};
    Tensors data = {0};
    Value first = input_of(g, &x, &data, a);
    Value y = neg(g, formula(g, round / 2, first, input_of(g, &x, &data, b)));
    assert_same_bits(g, x, &data, (Values){&y, 1, 1});
}

/* Dense, sliced, transposed, or broadcast along either axis or both. */
static Value operand_of_kind(Graph *g, Values *x, Tensors *data, DType type, int kind, int64_t rows, int64_t columns) {
    const Shape shapes[] = {SHAPE(rows, columns), SHAPE(rows + 1, columns + 3), SHAPE(columns), SHAPE(rows, 1),
                            SCALAR_SHAPE,         SHAPE(columns, rows)};
    Value input = input_of(g, x, data, random_tensor(type, &shapes[kind], -2, 2, x->count));
    return kind == 1   ? APPLY(g, "Slice", input, INTS(g, 1, 2), INTS(g, rows, columns))
           : kind == 5 ? transpose(g, input, INTS(g, 1, 0))
                       : input;
}

/* The values are read far apart, so that some programs have more alive than there are registers. */
TEST(random_programs_agree_on_every_layout) {
    static const int64_t widths[] = {3, 16, 32, 45, 96, 259, 2050};
    const DType type = round % 2 ? TYPE_FLOAT32 : TYPE_FLOAT64;
    const int64_t columns = widths[round % LENGTH(widths)];
    const int64_t rows = 5 + 9000 / columns;
    const Tensor *dice = random_tensor(TYPE_INT32, &SHAPE(1000), 0, 1 << 20, round);
    const int32_t *roll = dice->data;
    arena_context(test_arena)->settings.threads = 1 + round % 3;
    Graph *g = graph_new(test_arena, test_catalog);
    Values x = {0};
    Values pool = {0};
    Values y = {0};
    Tensors data = {0};
    PUSH(test_arena, &pool, operand_of_kind(g, &x, &data, type, 0, rows, columns));
    for (int others = 1 + *roll++ % 14; others > 0; others--) {
        PUSH(test_arena, &pool, operand_of_kind(g, &x, &data, type, *roll++ % (round % 5 ? 5 : 6), rows, columns));
    }
    for (int i = 0, count = 5 + *roll++ % 90; i < count; i++) {
        const int number = *roll++ % 3 ? LENGTH(UNARY) + *roll++ % 3 : *roll++ % FORMULAS;
        Value a = pool.items[*roll++ % pool.count];
        a = shape_count(a->shape) == rows * columns ? a : add(g, a, pool.items[0]);
        PUSH(test_arena, &pool, formula(g, number, a, pool.items[*roll++ % pool.count]));
    }
    Value total = pool.items[0];
    for (int i = pool.count - 1; i >= x.count; i--) {
        Value value = pool.items[i];
        total = add(g, total, where_or_zero(g, APPLY(g, "IsFinite", value), value));
        const int use = *roll++ % 24;
        if (use < 4) {
            PUSH(test_arena, &y,
                 use == 3   ? value
                 : use == 2 ? concat(g, VALUES(value, total), int_scalar(g, 1))
                            : reduced(g, "Sum", value, INTS(g, use)));
        }
    }
    PUSH(test_arena, &y, total);
    assert_same_bits(g, x, &data, y);
}

TEST(more_masks_than_registers_wait_on_the_stack) {
    const DType type = round % 2 ? TYPE_FLOAT32 : TYPE_FLOAT64;
    Graph *g = graph_new(test_arena, test_catalog);
    Values x = {0};
    Tensors data = {0};
    Value a = input_of(g, &x, &data, random_tensor(type, &SHAPE(1029), 0, 12, round));
    Value masks[12];
    for (int i = 0; i < LENGTH(masks); i++) {
        masks[i] = compared(g, "Less", a, i + 1);
    }
    Value y = a;
    for (int i = 0; i < LENGTH(masks); i++) {
        Value last = masks[LENGTH(masks) - 1 - i];
        y = where(g, i % 3 ? masks[i] : (i % 2 ? both : either)(g, masks[i], last), neg(g, y), add(g, y, a));
    }
    assert_same_bits(g, x, &data, (Values){&y, 1, 1});
}

/* Each bfloat16 is followed by the bits that lie at a tie, beside one, and furthest from one. */
TEST(rounding_to_bfloat16_agrees_at_every_tie) {
    static const uint32_t dropped[] = {0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF};
    Tensor *numbers = tensor_new(test_arena, TYPE_FLOAT32, &SHAPE((LENGTH(dropped) << 16) + 3));
    for (uint32_t i = 0; i < tensor_count(numbers); i++) {
        ((uint32_t *)numbers->data)[i] = i << 16 | dropped[(i >> 16) % LENGTH(dropped)];
    }
    Graph *g = graph_new(test_arena, test_catalog);
    Values x = {0};
    Tensors data = {0};
    Value narrow = cast(g, input_of(g, &x, &data, numbers), TYPE_BFLOAT16);
    Value y = neg(g, cast(g, round ? mul(g, narrow, narrow) : narrow, TYPE_FLOAT32));
    assert_same_bits(g, x, &data, (Values){&y, 1, 1});
}

void compiled_tests(TCase *tests) {
    add_rounds(tests, each_instruction_agrees_on_every_pair_of_odd_numbers, 0, 2 * FORMULAS);
    add_rounds(tests, random_programs_agree_on_every_layout, 0, 140);
    add_rounds(tests, rounding_to_bfloat16_agrees_at_every_tie, 0, 2);
    add_rounds(tests, more_masks_than_registers_wait_on_the_stack, 0, 2);
}
