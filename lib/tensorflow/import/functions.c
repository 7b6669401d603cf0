/* Calls, and TensorFlow 2's control flow: If, Case and While. */
#include "tensorflow/import/flow.h"

#include "ops/formula.h"

Body *function_named(const NodeImport *d, const char *name) {
    Body *body = model_function(d->importer->model, name);
    if (!body) {
        fail(d->arena, "the function '%s' is not in %s", name, d->importer->model->base.source);
    }
    return body;
}

static Body *function_attr(const NodeImport *d, const char *key) {
    const Pb__Attr *attr = node_attr(d->def, key);
    if (!attr || attr->value_case != PB__ATTR__VALUE_FUNC) {
        fail(d->arena, "the attribute '%s' must name a function", key);
    }
    return function_named(d, attr->func->name);
}

static FrameInstance *enter(TfImporter *im, FrameInstance *caller, int node, Body *body, int argument_count,
                            BuildTarget *target) {
    const Pb__Function__Signature *signature = body->function->signature;
    if ((size_t)argument_count != signature->n_input_arg) {
        fail(im->arena, "the function '%s' takes %zu arguments, and is given %d", signature->name,
             signature->n_input_arg, argument_count);
    }
    return instance_new(im, scope_enter(im->model, caller->scope, node, body), NULL, target, caller);
}

/* Something that the function runs whether or not its results need it. */
static Site effect_of(const TfImporter *im, FrameInstance *callee, size_t index) {
    return site_named(im, callee,
                      formatted(im->arena, "^%s", callee->scope->body->function->control_ret[index]->value));
}

Bindings inline_function(TfImporter *im, FrameInstance *caller, int node, Body *body, const Bindings *arguments,
                         BuildTarget *target) {
    FrameInstance *callee = enter(im, caller, node, body, arguments->count, target);
    callee->arguments = arguments;
    Bindings results = {0};
    for (size_t i = 0; i < body->function->signature->n_output_arg; i++) {
        PUSH(im->arena, &results,
             resolve_or_fault(im, site_named(im, callee, function_result(im->model, body, (int)i))));
    }
    for (size_t i = 0; i < body->function->n_control_ret; i++) {
        resolve(im, effect_of(im, callee, i));
    }
    return results;
}

static Bindings inputs_from(const NodeImport *d, int first) {
    Bindings inputs = {0};
    for (int i = first; i < input_count(d); i++) {
        PUSH(d->arena, &inputs,
             settled(d->importer, *state_of(d->instance),
                     resolve_or_fault(d->importer, site_named(d->importer, d->instance, d->def->input[i]))));
    }
    return inputs;
}

static Body *callee_of(const NodeImport *d) {
    return hash_map_get(&d->importer->model->functions, d->def->op) ? function_named(d, d->def->op)
                                                                    : function_attr(d, "f");
}

static const Rule *rule_of_call(const NodeImport *d) {
    return rule_for_call(d, callee_of(d), (int)callee_of(d)->function->signature->n_output_arg);
}

/* A call needs its effects at once, and each result and argument only if something asks for it. */
static void plan_call(const NodeImport *d) {
    if (d->entry->round > 0) {
        return;
    }
    const bool has_rule = rule_of_call(d) != NULL;
    need_inputs(d, has_rule ? INT32_MAX : 0, true);
    if (!has_rule) {
        Body *body = callee_of(d);
        d->entry->callee = enter(d->importer, d->instance, d->index, body, input_count(d), d->instance->target);
        for (size_t i = 0; i < body->function->n_control_ret; i++) {
            need(d, effect_of(d->importer, d->entry->callee, i));
        }
    }
}

/* A call with a rule ends in an IdentityN of its results and its arguments, whose gradient the rule gives. */
static void build_call(const NodeImport *d) {
    if (d->entry->callee) {
        d->entry->callee->state = *state_of(d->instance);
        d->entry->callee->has_returned = true;
        return;
    }
    const Bindings arguments = inputs_from(d, 0);
    const Bindings results =
        inline_function(d->importer, d->instance, d->index, callee_of(d), &arguments, d->instance->target);
    Values x = {0};
    for (int i = 0; i < results.count + arguments.count; i++) {
        const TensorBinding b =
            i < results.count ? without_fault(d->importer, results.items[i]) : arguments.items[i - results.count];
        PUSH(d->arena, &x,
             b.variable ? variable_value(d->importer, *state_of(d->instance), b.variable)
                        : binding_value(d->importer, d->instance, b));
    }
    Node *n = graph_add_named(d->graph, "IdentityN", NO_ATTRS, x.items, x.count);
    n->rule = rule_of_call(d);
    d->entry->has_rule = true;
    give_node(d, n);
    d->entry->outputs.count = results.count;
}

static void give_all(const NodeImport *d, Bindings results) {
    for (int i = 0; i < results.count; i++) {
        give_identity(d, results.items[i]);
    }
}

static Bindings build_function(const FlowSource *source, int function, BuildTarget *target, const Bindings *values) {
    const NodeImport *d = source->draft;
    Body *const *bodies = source->data;
    const Bindings arguments = strstr(d->def->op, "While") ? *values : inputs_from(d, 1);
    return inline_function(d->importer, d->instance, d->index, bodies[function], &arguments, target);
}

static void build_if(const NodeImport *d) {
    Body *const bodies[] = {function_attr(d, "then_branch"), function_attr(d, "else_branch")};
    give_all(d, import_branch(&(FlowSource){d, build_function, bodies}, truth_of(d->graph, input_value(d, 0)),
                              LENGTH(bodies)));
}

static void build_case(const NodeImport *d) {
    const Pb__Attr *attr = node_attr(d->def, "branches");
    const int count = attr && attr->value_case == PB__ATTR__VALUE_LIST ? (int)attr->list->n_func : 0;
    if (count == 0 || input_value(d, 0)->type != TYPE_INT32) {
        fail(d->arena, "it must have an int32 index, and at least one branch");
    }
    Body **bodies = NEW_ARRAY(d->arena, Body *, count);
    for (int i = 0; i < count; i++) {
        bodies[i] = function_named(d, attr->list->func[i]->name);
    }
    give_all(d, import_branch(&(FlowSource){d, build_function, bodies},
                              with_rank(d->graph, input_value(d, 0), 0, "the index"), count));
}

static void build_while(const NodeImport *d) {
    const TfModel *model = d->importer->model;
    Body *const bodies[] = {[LOOP_CONDITION] = function_attr(d, "cond"), [LOOP_BODY] = function_attr(d, "body")};
    Body *body = bodies[LOOP_BODY];
    const Scope *scope = scope_enter(model, d->instance->scope, d->index, body);
    const Bindings initial = inputs_from(d, 0);
    bool *is_invariant = NEW_ARRAY(d->arena, bool, initial.count);
    for (int i = 0; i < initial.count; i++) {
        const Edge result = body_edge(model, body, function_result(model, body, i));
        const Edge source = edge_source(model, body, result);
        is_invariant[i] = source.node == ARGUMENT && source.output == i && !passes_rule(d->importer, scope, result);
    }
    give_all(d, import_loop(&(FlowSource){d, build_function, bodies}, &initial, is_invariant));
}

const Handler call_handler = {NULL, build_call, plan_call};

const Handler function_handlers[] = {
    {"PartitionedCall", build_call, plan_call},
    {"StatefulPartitionedCall", build_call, plan_call},
    {"If", build_if, .takes_faults = true},
    {"StatelessIf", build_if, .takes_faults = true},
    {"Case", build_case, .takes_faults = true},
    {"StatelessCase", build_case, .takes_faults = true},
    {"While", build_while, .takes_faults = true},
    {"StatelessWhile", build_while, .takes_faults = true},
    {0},
};
