#include "api/rule.h"

#include "api/engine.h"
#include "ops/list.h"

CallersRule rule_adopt(Routine *user, const gtape_function *rule, Handles *x) {
    const int first_capture = x->count;
    add_operands(user->object.context, x, rule->captures.items, rule->captures.count, "a tensor that a rule captured");
    routine_add_to_key(user, first_capture);
    return (CallersRule){routine_add_part(user, rule->routine), tensor_values(user->object.arena, rule->inputs),
                         rule->inputs.count, first_capture, rule->captures.count};
}

bool rule_fits(const CallersRule *rule, const Value *x, int x_count, const Value *y, int y_count) {
    bool fits = rule->parameter_count == x_count + 2 * y_count && rule->routine->output_count == x_count;
    for (int i = 0; i < rule->parameter_count && fits; i++) {
        Value value = i < x_count ? x[i] : y[(i - x_count) % y_count];
        fits = value->type == rule->parameters[i].type && shape_compatible(value->shape, &rule->parameters[i].shape);
    }
    return fits;
}

void rule_build(const CallersRule *rule, const RoutineUse *use, Graph *g, const Backward *op, int x_count,
                int y_count) {
    Values arguments = {0};
    for (int i = 0; i < x_count + y_count; i++) {
        PUSH(g->arena, &arguments, i < x_count ? op->x[i] : op->y[i - x_count]);
    }
    for (int i = 0; i < y_count; i++) {
        PUSH(g->arena, &arguments, op->dy[i] ? op->dy[i] : zeros_like(g, op->y[i]));
    }
    for (int i = 0; i < rule->capture_count; i++) {
        PUSH(g->arena, &arguments, use->x[rule->first_capture + i]);
    }
    RoutineUse inner = use_within(use, g, seed_within(use->random, -1));
    inner.x = arguments.items;
    const RoutineUse built = routine_build(rule->routine, inner);
    for (int i = 0; i < x_count; i++) {
        op->dx[i] = built.is_absent[i] ? NULL : built.y[i];
    }
}

static const char *values_text(Arena *arena, const Value *values, int count) {
    Strings specs = {0};
    for (int i = 0; i < count; i++) {
        PUSH(arena, &specs, spec_text(arena, &(Tensor){values[i]->type, *values[i]->shape, NULL}));
    }
    return joined(arena, &specs, count);
}

const char *operands_text(Arena *arena, const Value *x, int x_count, const Value *y, int y_count) {
    return formatted(arena, "the inputs (%s) and the outputs (%s)", values_text(arena, x, x_count),
                     values_text(arena, y, y_count));
}

/* A custom gradient is an IdentityN of the inputs and the outputs, with the rule as its gradient. */
typedef struct CustomRoutine {
    Routine routine;
    CallersRule rule;
} CustomRoutine;

typedef struct CustomUse {
    const CustomRoutine *custom;
    RoutineUse use;
} CustomUse;

static void apply_custom(const Rule *rule, Graph *g, const Backward *op) {
    const CustomUse *bound = rule->data;
    const int outputs = bound->custom->routine.output_count;
    const int inputs = op->node->x_count - outputs;
    const Backward inner = {op->node, op->x, op->y + inputs, op->dy + inputs, op->dx, op->varies};
    rule_build(&bound->custom->rule, &bound->use, g, &inner, inputs, outputs);
}

static void build_custom(const Routine *routine, const RoutineUse *use) {
    const CustomRoutine *self = (const CustomRoutine *)routine;
    Arena *arena = use->graph->arena;
    const int outputs = routine->output_count;
    const int inputs = self->rule.first_capture - outputs;
    if (!rule_fits(&self->rule, use->x, inputs, use->x + inputs, outputs)) {
        fail(arena, "the rule must take %s, then an upstream gradient for each output, and give one for each input",
             operands_text(arena, use->x, inputs, use->x + inputs, outputs));
    }
    Node *n = graph_add_named(use->graph, "IdentityN", NO_ATTRS, use->x, inputs + outputs);
    n->rule =
        CLONE(arena, Rule, (&(Rule){RULE_NAME, apply_custom, CLONE(arena, CustomUse, (&(CustomUse){self, *use}))}));
    memcpy(use->y, n->y + inputs, outputs * sizeof(Value));
}

static void attach(gtape_context *context, const gtape_function *rule, gtape_tensor *const *inputs, int input_count,
                   gtape_tensor *const *outputs, int output_count, gtape_tensor **results) {
    Handles x = {0};
    require_handle(context, rule, OBJECT_FUNCTION, "the rule");
    add_operands(context, &x, inputs, input_count, "an input");
    add_operands(context, &x, outputs, output_count, "an output");
    require_array(context, results, output_count, "results");
    CustomRoutine *self = NEW_ROUTINE(context, CustomRoutine, build_custom, output_count);
    self->rule = rule_adopt(&self->routine, rule, &x);
    hand_out(results, apply_routine(engine_intern(&self->routine), with_variables_read(context, x)), output_count);
}

int gtape_custom_gradient(gtape_context *context, gtape_function *rule, gtape_tensor *const *inputs, int input_count,
                          gtape_tensor *const *outputs, int output_count, gtape_tensor **results) {
    RETURN_STATUS_OF(context, attach(context, rule, inputs, input_count, outputs, output_count, results));
}
