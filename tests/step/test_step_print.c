/* The exact text of printed steps. */
#include "passes/passes.h"
#include "step/names.h"
#include "step/print.h"
#include "tests/support/harness.h"

static const char *printed(const Lowering *l, const MemoryLayout *layout, const Launch *launches) {
    Text text = {.arena = test_arena};
    steps_print(&text, l, layout, launches);
    return text_string(&text);
}

static View input(Lowering *l, DType type, Shape shape) {
    return lower_buffer(l, BUFFER_INPUT, type, CLONE(test_arena, Shape, &shape));
}

TEST(a_map_shows_its_views_code_and_origin) {
    Lowering l = {.arena = test_arena};
    const View x = view_sliced(test_arena, input(&l, TYPE_FLOAT32, SHAPE(2, 3)), 1, 2, 2, -1);
    input(&l, TYPE_BOOL, SHAPE(9)); /* No step uses this buffer. */
    const Origin origin = {"a\nb", "Mean", PASS_BACKWARD};
    set_origin(test_arena, &origin);
    const View half = LOWER_MAP(&l, SCALAR_MUL, x, lower_filled(&l, TYPE_FLOAT32, &SCALAR_SHAPE, 0.5));
    set_origin(test_arena, NULL);
    lower_reduce(&l, REDUCE_SUM, half, 2).buffer->kind = BUFFER_OUTPUT;
    ck_assert_str_eq(printed(&l, &(MemoryLayout){(int64_t[]){0, 0, 0, 128, 0}, 64, 128}, NULL),
                     "b0: input float32[6]\n"
                     "b2: constant float32[1] = {0.5}\n"
                     "b3: scratch float32[4] at arena+64\n"
                     "b4: output float32[2] at block+0\n"
                     "0: map from the gradient of \"a\\x0ab\" (Mean)\n"
                     "    v0: float32 = LOAD b0[2,2]{3,-1}+2\n"
                     "    v1: float32 = LOAD b2[2,2]{0,0}\n"
                     "    v2: float32 = MUL v0, v1\n"
                     "    b3[2,2] = v2\n"
                     "1: map\n"
                     "    v0: float32 = LOAD b3[2,2]\n"
                     "    b4[2,2]{1,0} = sum v0\n");
}

TEST(other_steps_show_their_parameters_and_where_they_run) {
    Lowering l = {.arena = test_arena};
    const View x = input(&l, TYPE_FLOAT32, SHAPE(1, 1));
    const Window window = {1, 1, {{1, 1, 1, 1, 1, 0}, {1, 1, 3, 2, 1, 1}, {1, 1, 5, 1, 4, 2}}};
    const Step steps[] = {{STEP_MATMUL},
                          {STEP_CONVOLUTION, .convolution = &(Convolution){CONVOLVE_TO_INPUT, window, 1, 1}},
                          {STEP_POOLING, .pooling = &(Pooling){POOL_MAX_PICK, window}},
                          {STEP_SCAN, .combiner = REDUCE_MAX},
                          {STEP_FACTORIZATION, .factorization = {SOLVE_BANDED, true, 2, 1}},
                          {STEP_FOURIER, .is_inverse = true},
                          {STEP_RANDOM, .random = {RANDOM_NORMAL, 23, 255}}};
    for (int i = 0; i < LENGTH(steps); i++) {
        lower_step(&l, steps[i], (View[]){x, x}, i < 3 ? 2 : 1, TYPE_FLOAT32, *x.shape);
        l.steps.items[i]->outputs[0] = x;
    }
    lower_require(&l, input(&l, TYPE_BOOL, SCALAR_SHAPE), "no \"zero\"");
    const Launch launches[LENGTH(steps) + 1] = {[5] = {.runs_on_host = true}};
    ck_assert_str_eq(
        printed(&l, NULL, launches),
        "b0: input float32[1]\n"
        "b8: input bool[1]\n"
        "0: b0[1,1] = matmul(b0[1,1], b0[1,1])\n"
        "1: b0[1,1] = convolution(b0[1,1], b0[1,1]) to_input groups=1 taps=1,3,5 stride=1,2,1 dilation=1,1,4 "
        "pad=0,1,2\n"
        "2: b0[1,1] = pooling(b0[1,1], b0[1,1]) max_pick taps=1,3,5 stride=1,2,1 dilation=1,1,4 pad=0,1,2\n"
        "3: b0[1,1] = scan(b0[1,1]) max\n"
        "4: b0[1,1] = factorization(b0[1,1]) banded_solve adjoint above=2\n"
        "5: b0[1,1] = fourier(b0[1,1]) inverse on the host\n"
        "6: b0[1,1] = random(b0[1,1]) normal identity=ff\n"
        "7: require(b8[]) \"no \\\"zero\\\"\"\n");
}

TEST(batch_tiles_show_their_own_buffers_and_steps) {
    Lowering l = {.arena = test_arena};
    arena_context(test_arena)->settings.threads = 1;
    LOWER_MAP(&l, SCALAR_NEG, LOWER_MAP(&l, SCALAR_EXP, input(&l, TYPE_FLOAT32, SHAPE(2, 16)))).buffer->kind =
        BUFFER_OUTPUT;
    tile_batches(&l, EAGERLY);
    ck_assert_str_eq(printed(&l, NULL, NULL), "b0: input float32[32]\n"
                                              "b2: output float32[32]\n"
                                              "0: b2[32] = batch_tiles(b0[32]) count=2\n"
                                              "    b0: input float32[16] = a tile of outer b0\n"
                                              "    b1: scratch float32[16] at arena+0\n"
                                              "    b2: output float32[16] = a tile of outer b2\n"
                                              "    0: map\n"
                                              "        v0: float32 = LOAD b0[1,16]\n"
                                              "        v1: float32 = EXP v0\n"
                                              "        b1[1,16] = v1\n"
                                              "    1: map\n"
                                              "        v0: float32 = LOAD b1[1,16]\n"
                                              "        v1: float32 = NEG v0\n"
                                              "        b2[1,16] = v1\n");
}

TEST(every_kind_and_instruction_has_a_name) {
    for (int kind = 0; kind < STEP_KINDS; kind++) {
        ck_assert_str_ne(step_kind_name((StepKind)kind), "?");
    }
    for (int scalar = 0; scalar < SCALAR_COUNT; scalar++) {
        ck_assert_str_ne(scalar_instruction_name((Scalar)scalar), "?");
    }
}

void step_print_tests(TCase *tests) {
    add_test(tests, a_map_shows_its_views_code_and_origin);
    add_test(tests, other_steps_show_their_parameters_and_where_they_run);
    add_test(tests, batch_tiles_show_their_own_buffers_and_steps);
    add_test(tests, every_kind_and_instruction_has_a_name);
}
