/* Exact values of reductions, scans and indexing ops where differences say little: zeros, ties, repeats, infinities. */
#include "autodiff/derivatives.h"
#include "ops/indexing.h"
#include "tests/support/trial.h"

/* Inputs are literals, float64 unless a type comes first: "[1,2] int32=[0,0]". Derivatives are those of the first
 * output's sum; each further order differentiates the sum of the one before. */
typedef struct Example {
    const char *op;
    const char *inputs;
    const char *value; /* or the words of its failure */
    const char *derivatives[3];
    const char *attrs;
    int source;
} Example;

static const Example EXAMPLES[] = {
    {"Prod", "[0,2,0,3] int32=0", "0", {"[0,0,0,0]", "[6,0,6,0]", "[10,6,10,4]"}},
    {"Prod", "[[0,2],[4,3]] int32=-1", "[0,12]", {"[[2,0],[3,4]]"}},
    {"Cumprod", "[2,0,0,3] int32=0", "[2,0,0,0]", {"[1,2,0,0]", "[1,9,8,0]", "[8,12,12,4]"}},
    {"Cumprod", "[5,0,3] int32=0", "[0,3,1]", {"[0,3,1]", "[0,1,1]"}, "exclusive=true reverse=true"},
    {"UnsortedSegmentProd",
     "[0,5,0,3,7] int32=[0,1,0,0,-1] int32=3",
     "[0,5,1]",
     {"[0,1,0,0,0]", "[3,0,3,0,0]", "[2,0,2,2,0]"}},
    {"CumulativeLogsumexp", "[-inf,0,-inf,2000] int32=0", "[-inf,0,0,2000]", {"[0,2,0,1]"}},
    {"CumulativeLogsumexp", "[3,4] int32=0", "[-inf,3]", {"[1,0]"}, "exclusive=true"},
    {"EuclideanNorm", "[[0,0],[0,-4]] int32=1", "[0,4]", {"[[0,0],[0,-1]]"}},

    {"UnsortedSegmentMax", "[2,2,1,2] int32=[0,0,0,-1] int32=1", "[2]", {"[0.5,0.5,0,0]"}},
    {"UnsortedSegmentMax", "int8=[-3] int32=[1] int32=2", "[-128,-3]"},
    {"UnsortedSegmentMin", "float16=[3] int32=[1] int32=2", "[65504,3]"},
    {"SegmentMax", "[-inf,-2,-inf] int32=[0,2,2]", "[-inf,0,-2]", {"[1,1,0]"}},
    {"TensorScatterMax", "[-inf,1,-inf] int32=[[1],[2]] [1,5]", "[-inf,1,5]", {"[1,0.5,0]"}},
    {"TensorScatterUpdate", "[1,2] int32=[[0],[0]] [5,6]", "[6,2]", {"[0,1]"}, .source = 2},
    {"DynamicStitch", "int32=[0,3] int32=[3] [1,2] [9]", "[1,0,0,9]", {"[1,0]"}, .source = 2},
    {"GatherNd", "[[1,2],[3,4]] int32=[[0,2],[1,0]]", "[0,3]", {"[[0,0],[1,0]]"}, "bad_indices_policy='IGNORE'"},
    {"SparseToDense", "int32=[1,1] int32=[3] [4,5] 9", "[9,5,9]", {"[0,1]"}, "validate_indices=false", 2},

    {"TopKV2", "[1,3,3,-0.0,3] int32=2", "[3,3]", {"[0,1,1,0,0]"}},
    {"TopKV2", "[-inf,-1,nan,inf,0.5] int32=5", "[nan,inf,0.5,-1,-inf]"},
    {"NthElement", "[4,1,4,9] int32=1", "4", {"[0.5,0,0.5,0]"}},
    {"Unique", "[3,nan,-0.0,3,0,nan]", "[3,nan,0,nan]", {"[1,1,1,0,0,1]"}},
    {"UniqueV2", "[[1,2,3],[1,2,4],[1,2,3]] int32=[0]", "[[1,2,3],[1,2,4]]", {"[[1,1,1],[1,1,1],[0,0,0]]"}},
    {"Where", "[[0,2],[nan,0]]", "[[0,1],[1,0]]"},
    {"LowerBound", "[[1,2,2,3]] [[0,2,9]]", "[[0,1,4]]"},
    {"UpperBound", "[[1,2,2,3]] [[0,2,9]]", "[[0,3,4]]"},
    {"MatrixDiagPartV3", "[[1,2],[3,4]] int32=[-1,1] 9", "[[9,2],[1,4],[3,9]]"},
    {"MatrixDiagV2", "[[2,0],[1,4]] int32=[0,1] int32=-1 int32=-1 9", "[[1,2],[9,4]]"},
    {"MirrorPad", "[1,2,3] int32=[[2,1]]", "[3,2,1,2,3,2]", {"[1,3,2]"}, "mode='REFLECT'"},
    {"Roll", "[1,2,3] int32=-4 int32=0", "[2,3,1]"},
};

static const Example MISTAKES[] = {
    {"GatherNd", "[[1,2],[3,4]] int32=[[0,2]]", "out of range"},
    {"GatherNd", "[1,2] int32=[[0,0]]", "more entries"},
    {"GatherNd", "[1,2] int32=[[0]]", "bad_indices_policy", .attrs = "bad_indices_policy='CLAMP'"},
    {"Gather", "[[],[]] int32=[2]", "out of range"},
    {"Gather", "[1,2] int32=[2]", "the index 2 is outside [0, 2)"},
    {"Gather", "[1,2] int32=[-1]", "the index -1 is outside [0, 2)"},
    {"ScatterNd", "int32=[[1,-1]] [5] int32=[2,2]", "out of range"},
    {"TensorScatterAdd", "[[1,2],[3,4]] int32=[[0]] [[5],[6]]", "updates"},
    {"UnsortedSegmentSum", "[1] int32=[0] int32=0", "out of range"},
    {"SegmentSum", "[1,2] int32=[1,0]", "sorted"},
    {"DynamicPartition", "[1,2] int32=[0,-1]", "out of range", .attrs = "num_partitions=2"},
    {"DynamicStitch", "int32=[-1] [1]", "out of range"},
    {"Bincount", "int32=[-1] int32=2 [1]", "negative"},
    {"InvertPermutation", "int32=[1,1]", "repeated"},
    {"TopKV2", "[1,2] int32=3", "k is 3"},
    {"NthElement", "[1,2] int32=2", "out of range"},
    {"MatrixDiagPartV3", "[[1,2],[3,4]] int32=2 0", "outside the matrix"},
    {"MirrorPad", "[1,2] int32=[[2,0]]", "too wide", .attrs = "mode='REFLECT'"},
    {"ReverseSequence", "[[1,2]] int32=[3]", "longer", .attrs = "seq_dim=1"},
    {"BatchToSpaceND", "[[1],[2]] int32=[2] int32=[[0,3]]", "crops"},
    {"Range", "1 0.5 1", "do not lead"},
    {"SparseToDense", "int32=[1,0] int32=[3] 1 0", "out of order"},
    {"SparseReduceSum", "int64=[[0,2]] [1] int64=[2,2] int32=1", "out of range"},
};

/* The value, then each derivative. Every input is fed, so that nothing folds. */
static const Tensor *const *results_of(const Example *example) {
    Graph *g = graph_new(test_arena, test_catalog);
    Tensors fed = {0};
    Values x = {0};
    char *rest = formatted(test_arena, "%s", example->inputs);
    for (const char *word = NULL; (word = strsep(&rest, " "));) {
        const Tensor *tensor = typed_literal(word, TYPE_FLOAT64);
        PUSH(test_arena, &fed, tensor);
        PUSH(test_arena, &x, graph_input(g, tensor->type, &tensor->shape));
    }
    Value y = graph_add_named(g, example->op, attrs_parse(test_arena, example->attrs), x.items, x.count)->y[0];
    Values results = {0};
    PUSH(test_arena, &results, y);
    for (int order = 0; order < LENGTH(example->derivatives) && example->derivatives[order]; order++) {
        const Tape tape = {.graph = g, .sources = {&x.items[example->source], 1, 1}, .targets = {&y, 1, 1}};
        y = *derive_gradients(&tape, (Value[]){filled_like(g, y, 1)}, 1);
        PUSH(test_arena, &results, y);
    }
    return evaluate(g, x, fed.items, results);
}

TEST(edge_cases_give_exact_values) {
    const Example *example = &EXAMPLES[round];
    const Tensor *const *results = results_of(example);
    assert_equals(results[0], example->value);
    for (int order = 0; order < LENGTH(example->derivatives) && example->derivatives[order]; order++) {
        assert_equals(results[order + 1], example->derivatives[order]);
    }
}

static void compute(void *example) {
    results_of(example);
}

TEST(bad_indices_and_sizes_are_refused) {
    assert_fails(compute, (void *)&MISTAKES[round], MISTAKES[round].value);
}

TEST(long_sums_of_float32_keep_their_digits) {
    enum { COUNT = 1 << 20 };
    Graph *g = graph_new(test_arena, test_catalog);
    Value tenths = APPLY(g, "Fill", INTS(g, COUNT), scalar_of(g, TYPE_FLOAT32, 0.1));
    Value running = rows_from(g, APPLY(g, "Cumsum", tenths, int_scalar(g, 0)), INTS(g, -1));
    Value scattered = segment_sum(g, tenths, broadcast_like(g, int_scalar(g, 0), tenths), int_scalar(g, 1));
    assert_equals(evaluate_one(g, JOIN(g, running, scattered)), "[104857.6,104857.6]");
}

TEST(long_rows_sort_stably_in_every_type) {
    enum { COUNT = 1000 };
    static const DType types[] = {TYPE_FLOAT32, TYPE_FLOAT64, TYPE_FLOAT16, TYPE_INT32, TYPE_INT64, TYPE_UINT64};
    for (int t = 0; t < LENGTH(types); t++) {
        Graph *g = graph_new(test_arena, test_catalog);
        const Tensor *x = random_tensor(types[t], &SHAPE(COUNT), types[t] == TYPE_UINT64 ? 0 : -300, 300, t);
        const Node *top = graph_add_named(g, "TopKV2", NO_ATTRS, VALUES(graph_constant(g, x), int_scalar(g, COUNT)));
        const Tensor *order = evaluate_one(g, top->y[1]);
        for (int i = 1; i < COUNT; i++) {
            const int64_t before = tensor_integer(order, i - 1);
            const int64_t after = tensor_integer(order, i);
            const double fall = tensor_real(x, before) - tensor_real(x, after);
            ck_assert_msg(fall > 0 || (fall == 0 && before < after), "%s, place %d", type_name(types[t]), i);
        }
    }
}

void indexing_tests(TCase *tests) {
    add_rounds(tests, edge_cases_give_exact_values, 0, LENGTH(EXAMPLES));
    add_rounds(tests, bad_indices_and_sizes_are_refused, 0, LENGTH(MISTAKES));
    add_test(tests, long_sums_of_float32_keep_their_digits);
    add_test(tests, long_rows_sort_stably_in_every_type);
}
