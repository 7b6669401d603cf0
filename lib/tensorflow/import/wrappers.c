/* Recognizes the custom gradients that TensorFlow itself puts around silu, and around tanh of float64. They only
 * restate the derivatives, and the one for tanh is written with |x|, and so is wrong at 0 from the third order on. Each
 * is recognized by printing it as a formula. */
#include "tensorflow/import/importer.h"

/* This is the GraphDef version of TensorFlow 2.19. Up to it, a custom gradient around a bare Tanh can only be a
 * user's. */
enum { LAST_VERSION_WITHOUT_TANH_WRAPPER = 2129 };

/* Later versions always pass beta to silu's wrapper, so in those a wrapper without it is a user's. */
enum { LAST_VERSION_WITHOUT_BETA = 1286 };

enum { DEEPEST_FORMULA = 24, LONGEST_FORMULA = 400 };

/* The state for printing a tensor as a formula, in which `$N` is argument N of a function, or input N of the
 * wrapper. */
typedef struct WrapperFormula {
    const TfModel *model;
    const Body *body;
    int wrapper; /* the IdentityN, or NO_NODE for a function */
    Text text;
} WrapperFormula;

/* A call that the formula has entered. A model that was loaded and saved again has its rules inside such calls. */
typedef struct WrapperCall {
    const Body *callee;
    int node;
    const struct WrapperCall *outer; /* NULL if the node lies in the formula's own body */
} WrapperCall;

static const Body *body_in(const WrapperFormula *s, const WrapperCall *call) {
    return call ? call->callee : s->body;
}

static int position_in_wrapper(const WrapperFormula *s, Edge edge) {
    for (size_t i = 1; s->wrapper != NO_NODE && i < s->body->nodes[s->wrapper]->n_input; i++) {
        const Edge input = edge_source(s->model, s->body, node_input(s->model, s->body, s->wrapper, i));
        if (input.node == edge.node && input.output == edge.output) {
            return (int)i;
        }
    }
    return -1;
}

static void print_constant(WrapperFormula *s, const Pb__Node *def) {
    const Pb__Attr *value = node_attr(def, "value");
    const bool is_number = value && value->value_case == PB__ATTR__VALUE_TENSOR && value->tensor->n_double_val == 1;
    if (is_number) {
        text_print(&s->text, "%.17g", value->tensor->double_val[0]);
    } else {
        text_print(&s->text, "Const");
    }
}

static void print_formula(WrapperFormula *s, const WrapperCall *call, Edge edge, int depth) {
    const Body *body = body_in(s, call);
    edge = edge_source(s->model, body, edge);
    if (call && edge.node == ARGUMENT && edge.output != CONTROL) {
        print_formula(s, call->outer, node_input(s->model, body_in(s, call->outer), call->node, edge.output), depth);
        return;
    }
    const int position = call                                             ? -1
                         : s->wrapper == NO_NODE && edge.node == ARGUMENT ? edge.output
                                                                          : position_in_wrapper(s, edge);
    if (position >= 0 || edge.node < 0 || edge.output == CONTROL || depth == DEEPEST_FORMULA ||
        s->text.size > LONGEST_FORMULA) {
        text_print(&s->text, "$%d", position);
        return;
    }
    const Pb__Node *def = body->nodes[edge.node];
    const Body *callee = called_function(s->model, def);
    if (callee) {
        const Edge result = body_edge(s->model, callee, function_result(s->model, callee, edge.output));
        print_formula(s, &(WrapperCall){callee, edge.node, call}, result, depth + 1);
    } else if (str_equal(def->op, "Const")) {
        print_constant(s, def);
    } else {
        text_print(&s->text, "%s(", def->op);
        for (size_t i = 0; i < def->n_input && *def->input[i] != '^'; i++) {
            text_print(&s->text, "%s", i ? "," : "");
            print_formula(s, call, node_input(s->model, body, edge.node, i), depth + 1);
        }
        text_print(&s->text, ")");
    }
}

static const char *formula_of(const NodeImport *ni, const Body *body, int wrapper, Edge edge) {
    WrapperFormula s = {ni->importer->model, body, wrapper, {.arena = ni->arena}};
    print_formula(&s, NULL, edge, 0);
    return text_string(&s.text);
}

static bool is_stock_tanh_rule(const NodeImport *ni, const Body *rule) {
    const TfModel *model = ni->importer->model;
    if (!rule) {
        return model->base.graphdef_version == 0 || model->base.graphdef_version > LAST_VERSION_WITHOUT_TANH_WRAPPER;
    }
    return rule->function->signature->n_output_arg == 1 &&
           str_equal(formula_of(ni, rule, NO_NODE, body_edge(model, rule, function_result(model, rule, 0))),
                     "Mul($0,RealDiv(Mul(4,Exp(Neg(Mul(Abs($2),2)))),Square(AddV2(1,Exp(Neg(Mul(Abs($2),2)))))))");
}

static bool is_stored_as_float64(const Pb__Node *def) {
    const Pb__Attr *types = node_attr(def, "T");
    return types && types->value_case == PB__ATTR__VALUE_LIST && types->list->n_type > 0 &&
           (DType)types->list->type[0] == TYPE_FLOAT64;
}

static bool is_stock_silu(const TfModel *model, const char *forward) {
    static const char *const older[] = {"Mul($1,Sigmoid($1))", "Mul($1,Sigmoid(Mul(Const,$1)))",
                                        "Mul($1,Sigmoid(Mul(Cast(Const),$1)))"};
    const bool is_old = model->base.graphdef_version > 0 && model->base.graphdef_version <= LAST_VERSION_WITHOUT_BETA;
    return str_equal(forward, "Mul($1,Sigmoid(Mul($2,$1)))") || (is_old && matches_any(older, LENGTH(older), forward));
}

/* A stored rule for silu is right at every order, so it is followed like any other. Only a lost one is recognized
 * here. */
bool is_stock_wrapper(const NodeImport *ni, const Body *rule) {
    if (!str_equal(ni->def->op, "IdentityN") ||
        !starts_with(node_string(ni->arena, ni->def, "_gradient_op_type"), "CustomGradient")) {
        return false;
    }
    const Body *body = ni->instance->scope->body;
    const char *forward = formula_of(ni, body, ni->index, node_input(ni->importer->model, body, ni->index, 0));
    if (str_equal(forward, "Tanh($1)")) {
        return input_count(ni) == 2 && is_stored_as_float64(ni->def) && is_stock_tanh_rule(ni, rule);
    }
    return !rule && is_stock_silu(ni->importer->model, forward);
}
