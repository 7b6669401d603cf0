/* The handlers of ordinary nodes. */
#include "tensorflow/import/importer.h"

#include "ops/formula.h"
#include "ops/list.h"

/* A gamma draw's gradient keeps its quantile, which drawing again from the same bits does not. So for checking, the
 * draw is held, and moves along its slope. */
static Value held_gamma_draw(Graph *g, const Node *n) {
    Value alpha = n->x[n->x_count - 1];
    Value slope = APPLY(g, "StopGradient", APPLY(g, "RandomGammaGrad", alpha, n->y[0]));
    return add(g, APPLY(g, "StopGradient", n->y[0]), mul(g, slope, sub(g, alpha, APPLY(g, "StopGradient", alpha))));
}

/* A file may leave out a type that is at its default, and no input tells that of an output. */
static Attrs with_wide_defaults(Arena *arena, const Op *op, Attrs attrs) {
    const Attrs defaults = widened_attrs(arena, attrs_parse(arena, op->attrs));
    for (const Attr *attr = defaults.items; attr < defaults.items + defaults.count; attr++) {
        if (attr->kind == ATTR_TYPE && type_in(attr->items->integer, TRAINABLE) && !attrs_find(attrs, attr->name) &&
            !strstr(op->takes, attr->name)) {
            attrs = attrs_changed(arena, attrs, (Attrs){attr, 1});
        }
    }
    return attrs;
}

static void build_ordinary(const NodeImport *d) {
    const int count = input_count(d);
    Node draft = {.op = catalog_find(d->graph->catalog, d->def->op),
                  .attrs = imported_attrs(d),
                  .x = NEW_ARRAY(d->arena, Value, count),
                  .x_count = count};
    for (int i = 0; i < count; i++) {
        draft.x[i] = input_value(d, i);
    }
    if (d->importer->options.widens && !draws_numbers(d->def)) {
        draft.attrs = with_wide_defaults(d->arena, draft.op, draft.attrs);
    }
    if (d->importer->is_loader && str_equal(d->def->op, "Placeholder")) {
        fail_as_lacking(d->importer, "the init op reads it, and a loader feeds nothing");
    }
    signature_check_inputs(d->arena, &draft);
    draft.attrs = known_attrs(d, &draft);
    const Rule *rule = rule_for_node(d);
    Node *n = graph_add(d->graph, draft.op, signature_own_attrs(d->arena, &draft), draft.x, count);
    n->rule = rule;
    d->entry->has_rule = true;
    if (d->importer->options.widens && draws_numbers(d->def)) {
        give_identity(d, (TensorBinding){cast(d->graph, n->y[0], TYPE_FLOAT64)});
    } else if (d->graph->has_holds && !rule &&
               (str_equal(d->def->op, "RandomGamma") || starts_with(d->def->op, "StatelessRandomGamma"))) {
        give_identity(d, (TensorBinding){held_gamma_draw(d->graph, n)});
    } else {
        give_node(d, n);
    }
}

/* These also pass handles on, and the lists that stand for TensorArrays, which their attributes call floats. */
static void build_passing(const NodeImport *d) {
    Values x = {0};
    Bindings inputs = {0};
    bool are_tensors = true;
    for (int i = 0; i < input_count(d); i++) {
        const TensorBinding input = input_binding(d, i);
        are_tensors &= input.is_reference || (input.value && !is_list(input.value));
        PUSH(d->arena, &inputs, input);
    }
    if (are_tensors) {
        build_ordinary(d);
        return;
    }
    if (inputs.count == 1 && !inputs.items->value) {
        give(d, inputs.items[0]);
        return;
    }
    for (const TensorBinding *input = inputs.items; input < inputs.items + inputs.count; input++) {
        PUSH(d->arena, &x,
             input->variable ? variable_value(d->importer, *state_of(d->instance), input->variable)
                             : binding_value(d->importer, d->instance, *input));
    }
    const Rule *rule = rule_for_node(d);
    Node *n = graph_add_named(d->graph, d->def->op, NO_ATTRS, x.items, x.count);
    n->rule = rule;
    d->entry->has_rule = true;
    give_node(d, n);
    for (int i = 0; i < inputs.count; i++) {
        d->entry->outputs.items[i] =
            inputs.items[i].value || inputs.items[i].is_reference ? d->entry->outputs.items[i] : inputs.items[i];
    }
}

static void build_identity(const NodeImport *d) {
    build_passing(d);
    const TensorBinding input = input_binding(d, 0);
    TensorBinding *output = d->entry->outputs.items;
    output->shared = input.is_reference ? input.variable : input.shared;
    output->reading = input.reading;
    output->shared_value = output->shared ? variable_value(d->importer, *state_of(d->instance), output->shared) : NULL;
}

static void build_arithmetic_on_lists(const NodeImport *d) {
    if (!is_list(input_value(d, 0))) {
        build_ordinary(d);
        return;
    }
    Value result = str_equal(d->def->op, "ZerosLike") ? zeros_like(d->graph, input_value(d, 0)) : input_value(d, 0);
    for (int i = 1; i < input_count(d); i++) {
        result = sum_of(d->graph, result, input_value(d, i));
    }
    give_identity(d, (TensorBinding){result});
}

/* A widened range of floats counts its steps in the stored type, or its length would depend on the precision. */
static void build_range(const NodeImport *d) {
    Graph *g = d->graph;
    const Attr *stored = attrs_find(decode_attrs(d->arena, d->def), "Tidx");
    const DType type = stored && stored->kind == ATTR_TYPE && !stored->is_list ? stored->items->integer : TYPE_NONE;
    if (!g->is_wide || !type_in(type, FLOATS) || type == TYPE_FLOAT64 || input_count(d) != 3 || rule_for_node(d)) {
        build_ordinary(d);
        return;
    }
    Value start = in_float64(g, input_value(d, 0));
    Value step = in_float64(g, input_value(d, 2));
    Value narrow = APPLY(g, "Range", widened(g, cast(g, start, type)), widened(g, cast(g, input_value(d, 1), type)),
                         widened(g, cast(g, step, type)));
    give_identity(d, (TensorBinding){add(g, start, mul(g, in_float64(g, iota(g, shape_of(g, narrow))), step))});
}

/* A default that nothing replaced is a constant, which can settle a branch or a shape. */
static void build_default(const NodeImport *d) {
    if (d->importer->options.is_computed && !rule_for_node(d)) {
        give_identity(d, input_binding(d, 0));
    } else {
        build_ordinary(d);
    }
}

/* What these would print is never computed. */
static void plan_first_input(const NodeImport *d) {
    if (d->entry->round == 0) {
        need_inputs(d, !str_equal(d->def->op, "PrintV2"), true);
    }
}

static void build_assert(const NodeImport *d) {
    const TfModel *model = d->importer->model;
    Values x = {0};
    PUSH(d->arena, &x, input_value(d, 0));
    for (int i = 1; i < input_count(d); i++) {
        const Edge data = node_input(model, d->instance->scope->body, d->index, i);
        if (data.node >= 0 && str_equal(d->instance->scope->body->nodes[data.node]->op, "Const")) {
            PUSH(d->arena, &x, input_value(d, i));
        }
    }
    if (x.count == 1) {
        PUSH(d->arena, &x, x.items[0]);
    }
    give_node(d, graph_add_named(d->graph, "Assert", NO_ATTRS, x.items, x.count));
}

static void build_print(const NodeImport *d) {
    if (starts_with(node_string(d->arena, d->def, "output_stream"), "file:")) {
        fail(d->arena, "it writes to a file, which gtape never lets a model do");
    }
    if (str_equal(d->def->op, "Print")) {
        give_identity(d, input_binding(d, 0));
    }
}

const Handler ordinary_handler = {.build = build_ordinary};

const Handler plain_handlers[] = {
    {"Identity", build_identity, .is_in_catalog = true},
    {"IdentityN", build_passing, .is_in_catalog = true},
    {"StopGradient", build_passing, .is_in_catalog = true},
    {"ZerosLike", build_arithmetic_on_lists, .is_in_catalog = true},
    {"AddN", build_arithmetic_on_lists, .is_in_catalog = true},
    {"Range", build_range, .is_in_catalog = true},
    {"PlaceholderWithDefault", build_default, .is_in_catalog = true},
    {"Assert", build_assert, plan_first_input, .is_in_catalog = true},
    {"Print", build_print, plan_first_input},
    {"PrintV2", build_print, plan_first_input, OP_KIND_CONSTANT},
    {0},
};
