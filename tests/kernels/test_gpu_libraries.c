/* What the GPU hands to NVIDIA's libraries, and does without them, held against the CPU. These run when DEVICE=cuda is
 * set. */
#include "check/noise.h"
#include "kernels/cuda/gpu.h"
#include "ops/linalg/linalg.h"
#include "tests/support/op_subject.h"

#include <math.h>

#define SAME_BY(strides) "strides=" strides " padding='SAME'"

typedef enum { ON_THE_GPU, WITHOUT_THE_LIBRARY } Route;

typedef struct Problem {
    Graph *g;
    Values x;
    Tensors data;
    Values y;
} Problem;

static Value input_of(Problem *p, const Tensor *tensor) {
    PUSH(test_arena, &p->data, tensor);
    PUSH(test_arena, &p->x, graph_input(p->g, tensor->type, &tensor->shape));
    return p->x.items[p->x.count - 1];
}

static Problem problem_of(const OpCase *op, DType type) {
    const Subject subject = op_subject(op, type_widened(type));
    Problem p = {graph_new(test_arena, test_catalog)};
    for (int i = 0; i < subject.inputs.count; i++) {
        const Tensor *given = subject.inputs.items[i];
        input_of(&p, given->type == type_widened(type) ? tensor_converted(test_arena, given, type, "an input") : given);
    }
    p.y = subject.build(p.g, p.x.items, subject.recipe);
    return p;
}

/* The profile tells which way the steps took, and a failed trial would warn. */
static const Tensor *const *results_by(const Problem *p, Route route) {
    Gpu *gpu = gpu_of(test_gpu());
    OptionalState kept[OPTIONAL_LIBRARIES];
    memcpy(kept, gpu->optional, sizeof kept);
    for (int i = 0; route == WITHOUT_THE_LIBRARY && i < OPTIONAL_LIBRARIES; i++) {
        gpu->optional[i] = (OptionalState){.was_sought = true};
    }
    Runtime *runtime = runtime_new(test_arena, &gpu->device, PLAN_TUNED);
    runtime->is_profiling = true;
    const Tensor *const *results = program_run(program_new(test_arena, runtime, p->g, &p->x, &p->y), p->data.items);
    bool is_slower = false;
    for (int i = 0; i < runtime->costs.count; i++) {
        is_slower |= runtime->costs.items[i]->lacks || runtime->costs.items[i]->runs_on_host;
    }
    if (route == WITHOUT_THE_LIBRARY) {
        memcpy(gpu->optional, kept, sizeof kept);
    }
    ck_assert_str_eq(arena_context(test_arena)->warnings, "");
    ck_assert(is_slower == (route == WITHOUT_THE_LIBRARY));
    return results;
}

static void assert_as_on_the_cpu(const Problem *p, Route route, double tolerance) {
    const Tensor *const *got = results_by(p, route);
    const Tensor *const *expected =
        program_run(program_for(p->g, p->x, p->y, cpu_plain_device(test_arena), PLAN_PLAIN), p->data.items);
    for (int i = 0; i < p->y.count; i++) {
        assert_close(got[i], expected[i], tolerance, 0, formatted(test_arena, "result %d", i));
    }
}

static double tolerance_of(DType type) {
    return (type == type_widened(type) ? 64 : 1) * type_epsilon(type);
}

/* Among them are lopsided padding, pixels that no window reads, groups and dilation. */
static const OpCase CONVOLUTIONS[] = {
    {"Conv2D", "[2,8,7,8] [3,3,8,6]", SAME_BY("[1,2,1,1]")},
    {"Conv2D", "[2,8,9,6] [3,2,3,4]", "strides=[1,3,2,1] padding='VALID'"},
    {"Conv2D", "[1,9,8,3] [2,3,3,5]", SAME_BY("[1,1,1,1]") " dilations=[1,2,3,1]"},
    {"Conv2D", "[2,7,9,2] [2,2,2,3]", "strides=[1,2,3,1] padding='EXPLICIT' explicit_paddings=[0,0,3,0,0,4,0,0]"},
    {"Conv3D", "[1,5,6,7,2] [2,3,2,2,3]", SAME_BY("[1,1,2,1,1]")},
    {"Conv2DBackpropInput", "int32=[2,8,7,8] [3,3,8,6] [2,4,7,6]", SAME_BY("[1,2,1,1]")},
    {"Conv2DBackpropInput", "int32=[2,7,9,2] [2,2,2,3] [2,5,4,3]",
     "strides=[1,2,3,1] padding='EXPLICIT' explicit_paddings=[0,0,3,0,0,4,0,0]"},
    {"Conv2DBackpropInput", "int32=[2,8,9,6] [3,2,3,4] [2,2,4,4]", "strides=[1,3,2,1] padding='VALID'"},
    {"Conv2DBackpropFilter", "[2,8,7,8] int32=[3,3,4,6] [2,4,7,6]", SAME_BY("[1,2,1,1]")},
    {"Conv3DBackpropFilterV2", "[1,5,6,7,2] int32=[3,3,3,2,3] [1,5,6,7,3]", SAME_BY("[1,1,1,1,1]")},
};

TEST(convolutions_agree_with_cudnn_and_without) {
    const DType type = (DType[]){TYPE_FLOAT32, TYPE_BFLOAT16, TYPE_FLOAT16}[(round + 1) % 3];
    const Problem p = problem_of(&CONVOLUTIONS[round], type);
    assert_as_on_the_cpu(&p, ON_THE_GPU, tolerance_of(type));
    assert_as_on_the_cpu(&p, WITHOUT_THE_LIBRARY, tolerance_of(type));
}

/* A sixteenth of the limit holds the patches of some pixels, or of two of the five images. */
TEST(convolutions_without_cudnn_go_by_tiles_when_memory_is_short) {
    static const OpCase modes[] = {
        {"Conv2D", "[5,12,11,4] [5,5,4,2]", SAME_BY("[1,1,1,1]")},
        {"Conv2DBackpropInput", "int32=[5,12,11,4] [5,5,4,2] [5,12,11,2]", SAME_BY("[1,1,1,1]")},
        {"Conv2DBackpropFilter", "[5,12,11,4] int32=[5,5,4,2] [5,12,11,2]", SAME_BY("[1,1,1,1]")}};
    const Problem p = problem_of(&modes[round / 2], TYPE_FLOAT64);
    arena_context(test_arena)->settings.memory_limit = round % 2 ? 4 << 20 : 1 << 20;
    assert_as_on_the_cpu(&p, WITHOUT_THE_LIBRARY, 1e-12);
}

static const OpCase PRODUCTS[] = {{"BatchMatMulV2", "[3,1,5,70] [1,4,6,70]", "adj_y=true"},
                                  {"MatMul", "[64,16] [64,24]", "transpose_a=true"},
                                  {"MatMul", "[1,33] [33,7]"}};

/* Sums in 16 bits would be far less close. */
TEST(products_of_16_bit_floats_are_summed_in_float32) {
    const DType type = round % 2 ? TYPE_FLOAT16 : TYPE_BFLOAT16;
    const Problem p = problem_of(&PRODUCTS[round / 2], type);
    assert_as_on_the_cpu(&p, ON_THE_GPU, tolerance_of(type));
}

/* TF32 rounds each factor 1 + 2^-13 to 1. */
TEST(float32_is_rounded_to_tf32_only_if_that_is_allowed) {
    enum { DEPTH = 64 };
    const bool allows = arena_context(test_arena)->settings.allows_tf32 = round % 2;
    Problem p =
        problem_of(round / 2 ? &(OpCase){"Conv2D", "[8,18,18,16] [2,2,16,64]", "strides=[1,1,1,1] padding='VALID'"}
                             : &(OpCase){"MatMul", "[256,64] [64,256]"},
                   TYPE_FLOAT32);
    for (int i = 0; i < p.data.count; i++) {
        for (int64_t at = 0; at < tensor_count(p.data.items[i]); at++) {
            tensor_set((Tensor *)p.data.items[i], at, (Number){i ? 1 : 1 + 0x1p-13, 0});
        }
    }
    const bool rounds = allows && gpu_of(test_gpu())->architecture >= FIRST_WITH_TF32_CORES;
    ck_assert(tensor_real(*results_by(&p, ON_THE_GPU), 0) == DEPTH * (rounds ? 1 : 1 + 0x1p-13));
}

/* The gradients bring the transforms that cuFFT lacks, and Bluestein's algorithm serves the prime. */
static const OpCase TRANSFORMS[] = {{"FFT2D", "complex[2,9,12]"},
                                    {"IFFT", "complex[9,67]"},
                                    {"RFFT", "[9,15] int32=[15]"},
                                    {"IRFFT", "complex128[9,7] int32=[12]", "Treal=float64"}};

TEST(fourier_transforms_agree_with_cufft_and_without) {
    const OpCase *op = &TRANSFORMS[round];
    const DType type = round % 2 ? TYPE_FLOAT64 : TYPE_FLOAT32;
    const Problem p = problem_of(op, type);
    assert_as_on_the_cpu(&p, ON_THE_GPU, tolerance_of(type));
    assert_as_on_the_cpu(&p, WITHOUT_THE_LIBRARY, tolerance_of(type));
    const Subject subject = op_subject(op, type);
    check_tuned_against_plain(&subject, tolerance_of(type));
    ck_assert_str_eq(arena_context(test_arena)->warnings, "");
}

/* Smaller matrices are left to the CPU. */
enum { SIDE = 85 };

static const DType MATRIX_TYPES[] = {TYPE_FLOAT32, TYPE_COMPLEX128, TYPE_COMPLEX64, TYPE_FLOAT64};

/* Returns two matrices, with large elements `shift` columns right of the diagonal. */
static Value dominant_input(Problem *p, DType type, int64_t rows, int64_t columns, int64_t shift) {
    Tensor *a = tensor_copy(test_arena, random_tensor(type, &SHAPE(2, rows, columns), -1, 1, p->x.count));
    for (int64_t row = 0; row < 2 * rows; row++) {
        tensor_set(a, row * columns + (row % rows + shift) % columns, (Number){40 + (double)row, 0});
    }
    return input_of(p, a);
}

static void add_outputs(Problem *p, const char *op, Attrs attrs, const Value *x, int count) {
    const Node *n = graph_add_named(p->g, op, attrs, x, count);
    for (int i = 0; i < n->y_count; i++) {
        PUSH(test_arena, &p->y, n->y[i]);
    }
}

TEST(factors_and_solutions_agree_with_cusolver) {
    const DType type = MATRIX_TYPES[round];
    Problem p = {graph_new(test_arena, test_catalog)};
    Value a = dominant_input(&p, type, SIDE, SIDE, 0);
    Value shifted = dominant_input(&p, type, SIDE, SIDE, 5);
    Value tall = dominant_input(&p, type, SIDE, SIDE - 3, 0);
    add_outputs(&p, "Cholesky", (Attrs){0}, &a, 1);
    add_outputs(&p, "Lu", (Attrs){0}, &shifted, 1);
    add_outputs(&p, "MatrixSolve", ATTRS(BOOL_ATTR("adjoint", round < 2)), VALUES(shifted, tall));
    add_outputs(&p, "Qr", ATTRS(BOOL_ATTR("full_matrices", round % 2)), &tall, 1);
    add_outputs(&p, "Qr", (Attrs){0}, VALUES(matrix_transpose(p.g, tall)));
    PUSH(test_arena, &p.y, triangle_solved(p.g, a, round % 2 ? UPPER : LOWER, round < 2, tall));
    assert_as_on_the_cpu(&p, ON_THE_GPU, tolerance_of(type));
    if (round == 0) {
        assert_as_on_the_cpu(&p, WITHOUT_THE_LIBRARY, tolerance_of(type));
    }
}

/* Vectors are free in their phases, so they are judged by the matrix that they give back. */
static void add_product(Problem *p, Value left, Value values, Value right) {
    Value count = INTS(p->g, size_from_end(values->shape, 1));
    Value weights = expand_dims(p->g, cast(p->g, values, left->type), -2);
    PUSH(test_arena, &p->y, values);
    PUSH(test_arena, &p->y,
         times_adjoint(p->g, mul(p->g, columns_between(p->g, left, NULL, count), weights),
                       columns_between(p->g, right, NULL, count)));
    PUSH(test_arena, &p->y, adjoint_times(p->g, left, left));
    PUSH(test_arena, &p->y, adjoint_times(p->g, right, right));
}

TEST(singular_vectors_and_eigenvectors_give_their_matrix_back) {
    const DType type = MATRIX_TYPES[round];
    Problem p = {graph_new(test_arena, test_catalog)};
    Value a = dominant_input(&p, type, SIDE, SIDE, 0);
    Value oblong = dominant_input(&p, type, SIDE, round % 2 ? SIDE + 4 : SIDE - 3, 0);
    const Node *svd = graph_add_named(p.g, "Svd", ATTRS(BOOL_ATTR("full_matrices", round < 2)), &oblong, 1);
    const Node *eigen = graph_add_named(p.g, "SelfAdjointEigV2", (Attrs){0}, &a, 1);
    add_product(&p, svd->y[1], svd->y[0], svd->y[2]);
    add_product(&p, eigen->y[1], eigen->y[0], eigen->y[1]);
    PUSH(test_arena, &p.y, APPLY_WITH(p.g, "Svd", ATTRS(BOOL_ATTR("compute_uv", false)), oblong));
    PUSH(test_arena, &p.y, APPLY_WITH(p.g, "SelfAdjointEigV2", ATTRS(BOOL_ATTR("compute_v", false)), a));
    assert_as_on_the_cpu(&p, ON_THE_GPU, tolerance_of(type));
}

TEST(a_matrix_that_cannot_be_factored_spoils_only_its_own_results) {
    Problem p = {graph_new(test_arena, test_catalog)};
    Value indefinite = dominant_input(&p, TYPE_FLOAT64, SIDE, SIDE, 0);
    Value infinite = dominant_input(&p, TYPE_FLOAT64, SIDE, SIDE, 0);
    tensor_set((Tensor *)p.data.items[0], SIDE + 1, (Number){-1, 0});
    tensor_set((Tensor *)p.data.items[1], SIDE, (Number){INFINITY, 0});
    Value singular = dominant_input(&p, TYPE_FLOAT64, SIDE, SIDE, 0);
    for (int64_t row = 0; row < SIDE; row++) {
        tensor_set((Tensor *)p.data.items[2], row * SIDE + 9, (Number){0, 0});
    }
    PUSH(test_arena, &p.y, APPLY(p.g, "MatrixDeterminant", singular));
    add_outputs(&p, "Cholesky", (Attrs){0}, &indefinite, 1);
    PUSH(test_arena, &p.y, APPLY(p.g, "Lu", infinite));
    PUSH(test_arena, &p.y, APPLY(p.g, "Svd", infinite));
    PUSH(test_arena, &p.y, APPLY(p.g, "SelfAdjointEigV2", infinite));
    assert_as_on_the_cpu(&p, ON_THE_GPU, tolerance_of(TYPE_FLOAT64));
}

void gpu_library_tests(TCase *tests) {
    if (!tests_use_gpu()) {
        return;
    }
    add_rounds(tests, convolutions_agree_with_cudnn_and_without, 0, LENGTH(CONVOLUTIONS));
    add_rounds(tests, convolutions_without_cudnn_go_by_tiles_when_memory_is_short, 0, 6);
    add_rounds(tests, products_of_16_bit_floats_are_summed_in_float32, 0, 2 * LENGTH(PRODUCTS));
    add_rounds(tests, float32_is_rounded_to_tf32_only_if_that_is_allowed, 0, 4);
    add_rounds(tests, fourier_transforms_agree_with_cufft_and_without, 0, LENGTH(TRANSFORMS));
    add_rounds(tests, factors_and_solutions_agree_with_cusolver, 0, LENGTH(MATRIX_TYPES));
    add_rounds(tests, singular_vectors_and_eigenvectors_give_their_matrix_back, 0, LENGTH(MATRIX_TYPES));
    add_test(tests, a_matrix_that_cannot_be_factored_spoils_only_its_own_results);
}
