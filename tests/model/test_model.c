/* What lib/model does for a format that has only the required functions. */
#include "session/describe.h"
#include "session/rules.h"
#include "tests/model/table_format.h"
#include "tests/support/harness.h"

static void find_in_parabola(void *name) {
    model_find(parabola_model(), name, "--of");
}

TEST(a_misspelled_name_gets_the_nodes_as_suggestions) {
    assert_fails(find_in_parabola, "quadratik", "--of: the table has no tensor 'quadratik'; did you mean 'quadratic'?");
    assert_fails(find_in_parabola, "nothing_like_it", "`gtape info --nodes` lists them");
}

static void find_repeated_name(void *unused) {
    static const TableNode nodes[] = {{"a", "input", .value = "0"}, {"a", "constant", .value = "1"}};
    model_find_output(table_model(nodes, LENGTH(nodes)), "a", "--of");
}

TEST(a_name_that_fits_several_tensors_is_refused) {
    assert_fails(find_repeated_name, NULL, "'a' fits several tensors");
}

TEST(a_model_is_described_without_its_file) {
    const ModelOverview overview = describe_model(test_arena, parabola_model());
    ck_assert_int_eq(overview.inputs.count, 1);
    ck_assert_str_eq(overview.inputs.items->name, "x");
    ck_assert_int_eq(overview.outputs.count, 1);
    ck_assert_str_eq(overview.outputs.items->op, "AddV2");
    ck_assert_int_eq(overview.outputs.items->type, TYPE_FLOAT64);
    ck_assert_str_eq(shape_text(test_arena, &overview.outputs.items->shape), "[2]");
    ck_assert_int_eq(overview.variables.count, 1);
    ck_assert_str_eq(overview.variables.items->variable->name, "w");
    ck_assert_int_eq(overview.unsupported_ops.count, 0);

    const TensorInfos nodes = describe_nodes(test_arena, parabola_model(), "*qua*");
    ck_assert_int_eq(nodes.count, 2);
    ck_assert_str_eq(nodes.items[0].name, "square");
    ck_assert_str_eq(nodes.items[1].name, "quadratic");
}

TEST(a_tensor_that_cannot_be_built_is_described_as_unknown) {
    static const TableNode nodes[] = {{"x", "input", .value = "0"}, {"y", "Levitate", {"x"}}};
    const ModelOverview overview = describe_model(test_arena, table_model(nodes, LENGTH(nodes)));
    ck_assert_int_eq(overview.outputs.items->type, TYPE_NONE);
    ck_assert_str_eq(joined(test_arena, &overview.unsupported_ops, 2), "Levitate");
}

static void check_rule_key(void *key) {
    RuleSetting setting = {key, "Identity", NULL, "line 1"};
    check_rule_keys(test_arena, parabola_model(), &(RuleSettings){&setting, 1, 1});
}

TEST(a_rule_key_is_held_against_the_names_and_ops_of_the_nodes) {
    ck_assert(model_match_rule_key(parabola_model(), "linear").is_in_model);
    ck_assert(model_match_rule_key(parabola_model(), "Square").is_in_model);
    ck_assert(!model_match_rule_key(parabola_model(), "Tanh").is_in_model);
    assert_fails(check_rule_key, "quadratik", "neither an op nor a node of the table; did you mean 'quadratic'?");
}

static void use_as_rule(void *unused) {
    model_as_rule(parabola_model());
}

TEST(a_format_that_cannot_be_a_rule_says_so) {
    assert_fails(use_as_rule, NULL, "cannot serve as a gradient rule");
}

void model_tests(TCase *tests) {
    add_test(tests, a_misspelled_name_gets_the_nodes_as_suggestions);
    add_test(tests, a_name_that_fits_several_tensors_is_refused);
    add_test(tests, a_model_is_described_without_its_file);
    add_test(tests, a_tensor_that_cannot_be_built_is_described_as_unknown);
    add_test(tests, a_rule_key_is_held_against_the_names_and_ops_of_the_nodes);
    add_test(tests, a_format_that_cannot_be_a_rule_says_so);
}
