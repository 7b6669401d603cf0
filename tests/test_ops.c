/* Puts every case of tests/cases through the trials. With OP=GLOB set, only the cases of those ops run. */
#include "ops/catalog.h"
#include "ops/formula.h"
#include "ops/list.h"
#include "tests/support/library_trial.h"
#include "tests/support/op_case.h"
#include "tests/support/trial.h"

#include <stdlib.h>

#define LIST_TABLE(table) table,

/* NULL past the last. */
static const OpCase *case_at(int index, const char *glob) {
    static const OpCase *const tables[] = {CASE_TABLES(LIST_TABLE) NULL};
    for (const OpCase *const *table = tables; *table; table++) {
        for (const OpCase *c = *table; c->op; c++) {
            if (glob_matches(glob ? glob : "*", c->op) && index-- == 0) {
                return c;
            }
        }
    }
    return NULL;
}

typedef struct Recipe {
    const char *op;
    const char *attrs;
    Tensors constants; /* for each input; NULL where it is fed */
    uint32_t lists;    /* a bit for each input that is one */
    DType real;
} Recipe;

static Values build_case(Graph *g, const Value *fed, const void *data) {
    const Recipe *recipe = data;
    Values x = {0};
    for (int i = 0; i < recipe->constants.count; i++) {
        PUSH(test_arena, &x, recipe->constants.items[i] ? graph_constant(g, recipe->constants.items[i]) : *fed++);
        if (recipe->lists >> i & 1) {
            x.items[i] = APPLY(g, "TensorListFromTensor", x.items[i], int_scalar(g, UNKNOWN));
        }
    }
    const Node *n = graph_add_named(g, recipe->op, attrs_parse(test_arena, recipe->attrs), x.items, x.count);
    Values y = {0};
    for (int i = 0; i < n->y_count; i++) {
        PUSH(test_arena, &y,
             !is_list(n->y[i]) ? n->y[i]
                               : APPLY_WITH(g, "TensorListStack", ATTRS(TYPE_ATTR("element_dtype", recipe->real)),
                                            n->y[i], int_scalar(g, UNKNOWN)));
    }
    return y;
}

static DType input_type(const char *word, DType real) {
    const char *name = substring(test_arena, word, strcspn(word, "[="));
    return *name ? (DType)attrs_parse(test_arena, formatted(test_arena, "type=%s", name)).items->items->integer : real;
}

static const Tensor *random_input(const char *word, DType type, int seed) {
    const char *start = strchr(word, '[');
    const Tensor *sizes = literal(TYPE_INT64, substring(test_arena, start, strcspn(start, ":")));
    Shape shape = SCALAR_SHAPE;
    for (int64_t axis = 0; axis < tensor_count(sizes); axis++) {
        shape_append(test_arena, &shape, tensor_integer(sizes, axis));
    }
    const char *range = strchr(word, ':');
    const char *dots = range ? strstr(range, "..") : NULL;
    const double low = dots                ? strtod(substring(test_arena, range + 1, dots - range - 1), NULL)
                       : type == TYPE_BOOL ? 0
                                           : -1;
    return random_tensor(type, &shape, low, dots ? strtod(dots + 2, NULL) : 1, seed);
}

/* `text`, with the types that the words `real` and `complex` stand for. */
static char *with_types(const char *text, DType real) {
    char *result = formatted(test_arena, "%s", "");
    while (text && *text) {
        const char *word = substring(test_arena, text, most((int64_t)strcspn(text, " =["), 1));
        const DType type = same(word, "real") ? real : same(word, "complex") ? type_complex(real) : TYPE_NONE;
        result = formatted(test_arena, "%s%s", result, type ? type_name(type) : word);
        text += strlen(word);
    }
    return result;
}

static Subject subject_for(int index, DType real) {
    const OpCase *c = case_at(index, getenv("OP"));
    Recipe *recipe = CLONE(test_arena, Recipe, (&(Recipe){c->op, with_types(c->attrs, real), .real = real}));
    Subject subject = {
        formatted(test_arena, "%s(%s) %s in %s", c->op, c->inputs, c->attrs ? c->attrs : "", type_name(real)),
        .build = build_case, .recipe = recipe};
    char *rest = with_types(c->inputs, real);
    for (const char *word = NULL; (word = strsep(&rest, " ")) && *word;) {
        recipe->lists |= (uint32_t)starts_with(word, "list") << recipe->constants.count;
        word += starts_with(word, "list") ? strlen("list") : 0;
        const char *constant = strchr(word, '=');
        PUSH(test_arena, &recipe->constants, constant ? literal(input_type(word, real), constant + 1) : NULL);
        if (!constant) {
            PUSH(test_arena, &subject.inputs, random_input(word, input_type(word, real), recipe->constants.count));
        }
    }
    return subject;
}

TEST(tuned_plans_match_plain_ones) {
    const Subject floats = subject_for(round, TYPE_FLOAT32);
    const Subject doubles = subject_for(round, TYPE_FLOAT64);
    check_tuned_against_plain(&floats, 2e-5);
    check_tuned_against_plain(&doubles, 1e-12);
}

TEST(derivatives_match_differences_and_survive_emission) {
    const Subject subject = subject_for(round, TYPE_FLOAT64);
    const CaseFlags flags = case_at(round, getenv("OP"))->flags;
    if (!(flags & IS_NOT_SMOOTH)) {
        check_against_differences(&subject);
    }
    if (!(flags & NEEDS_SIZES)) {
        check_emitted_graph(&subject, false);
    }
    if (!(flags & (NEEDS_SIZES | NEEDS_RANKS))) {
        check_emitted_graph(&subject, true);
    }
}

TEST(the_library_gives_the_same_values_and_gradients) {
    const Subject subject = subject_for(round, TYPE_FLOAT64);
    const Recipe *recipe = subject.recipe;
    check_through_library(&subject, recipe->op, recipe->attrs, &recipe->constants);
}

TEST(every_op_has_a_case) {
    /* These cannot be one node over numbers, and have tests of their own. */
    const char *const elsewhere = " Const Placeholder NoOp PreventGradient _Loop _Branch _Hold TensorListElementShape ";
    Strings missing = {0};
    for (int i = 0; i < test_catalog->ops.count; i++) {
        const char *name = test_catalog->ops.items[i]->name;
        if (!case_at(0, name) && !strstr(elsewhere, formatted(test_arena, " %s ", name))) {
            PUSH(test_arena, &missing, name);
        }
    }
    ck_assert_msg(missing.count == 0, "no case for %s", joined(test_arena, &missing, 40));
}

void op_tests(TCase *tests) {
    int count = 0;
    while (case_at(count, getenv("OP"))) {
        count++;
    }
    tcase_add_test(tests, every_op_has_a_case);
    tcase_add_loop_test(tests, tuned_plans_match_plain_ones, 0, count);
    tcase_add_loop_test(tests, derivatives_match_differences_and_survive_emission, 0, count);
    tcase_add_loop_test(tests, the_library_gives_the_same_values_and_gradients, 0, count);
}
