/* Batches a loop or a branch whose condition all rows share, by batching its functions.
 *
 * While a sum is being built, the node gains a twin for each output that may be summed, which holds that sum. A run
 * computes only the outputs that are read, so the stack of a weight's gradients then never exists. */
#include "graph/flow.h"
#include "batching/scope.h"
#include "ops/list.h"

static bool is_accumulator(const Node *loop, int output) {
    const Function *body = &loop->flow->functions[LOOP_BODY];
    const Node *sum = value_made_by(body->results.items[output], "AddV2");
    Value parameter = body->parameters.items[output];
    return sum && (value_resolved(sum->x[0]) == parameter || value_resolved(sum->x[1]) == parameter);
}

bool offers_sum(const BatchScope *s, Value output) {
    return differs_by_row(s->survey, output) && type_in(output->type, TRAINABLE) && !s->is_given.items[output->id] &&
           (!is_loop(output->node) || is_accumulator(output->node, output->index));
}

/* Returns the outputs that get a twin. */
static Values twinned_outputs(const BatchScope *s, const Node *n) {
    Values outputs = {0};
    for (int i = 0; i < n->y_count && s->block->is_summing; i++) {
        if (offers_sum(s, n->y[i])) {
            PUSH(s->into->arena, &outputs, n->y[i]);
        }
    }
    return outputs;
}

/* The captured inputs are read from outside, and so are captured again. */
static BatchScope function_scope(BatchScope *s, const Node *n, int function, const Function *batched) {
    BatchScope inner = scope_new(s->block, &treatment_of(s->survey, n)->functions[function], batched->graph);
    const Values *parameters = &n->flow->functions[function].parameters;
    for (int i = n->flow->carried; i < parameters->count; i++) {
        if (parameters->items[i]) {
            Value parameter = parameters->items[i];
            Value image = scope_image(s, n->x[i]);
            const Shape shape = differs_by_row(s->survey, n->x[i])
                                    ? stack_shape(s->into->arena, s->block->count, parameter->shape)
                                    : *parameter->shape;
            scope_give(&inner, parameter, is_list(image) ? image : shaped(batched->graph, image, shape, "an input"));
        }
    }
    return inner;
}

/* Returns the image of a value in the form that one of the node's outputs has. */
static Value image_like(BatchScope *s, Value value, Variation output) {
    return output.kind == ROWS_STACKED ? scope_stack(s, value, output) : scope_image(s, value);
}

static void set_images(BatchScope *s, const Node *n, const Value *images) {
    for (int i = 0; i < n->y_count; i++) {
        if (!s->is_given.items[n->y[i]->id]) {
            s->images.items[n->y[i]->id] = images[i];
        }
    }
}

static void batch_branch(BatchScope *s, const Node *n) {
    Arena *arena = s->into->arena;
    Function *batched = NEW_ARRAY(arena, Function, n->flow->function_count);
    const Values twins = twinned_outputs(s, n);
    for (int at = 0; at < n->flow->function_count; at++) {
        const Value *results = n->flow->functions[at].results.items;
        batched[at] = function_new(s->into);
        BatchScope inner = function_scope(s, n, at, &batched[at]);
        scope_batch_checks(&inner);
        for (int i = 0; i < n->y_count; i++) {
            function_add_result(&batched[at], image_like(&inner, results[i], variation_of(s->survey, n->y[i])));
        }
        for (int i = 0; i < twins.count; i++) {
            function_add_result(&batched[at], scope_sum(&inner, results[twins.items[i]->index]));
        }
    }
    const Value *y = flow_add_branch(s->into, scope_image(s, n->x[0]), batched, n->flow->function_count)->y;
    set_images(s, n, y);
    for (int i = 0; i < twins.count; i++) {
        s->sums.items[twins.items[i]->id] = y[n->y_count + i];
    }
}

/* Gives a new function its carried parameters and their twins, and returns its scope. */
static BatchScope loop_scope(BatchScope *s, const Node *n, int function, Values twins, Function *batched) {
    const Value *parameters = n->flow->functions[function].parameters.items;
    *batched = function_new(s->into);
    BatchScope inner = function_scope(s, n, function, batched);
    const RowSurvey *body = &treatment_of(s->survey, n)->functions[LOOP_BODY];
    for (int i = 0; i < n->flow->carried; i++) {
        Value model = parameters[i] ? parameters[i] : n->y[i];
        const bool is_stack = differs_by_row(body, n->flow->functions[LOOP_BODY].parameters.items[i]);
        const Shape shape = is_stack ? stack_shape(s->into->arena, s->block->count, model->shape) : *model->shape;
        Value parameter = function_add_parameter(batched, model->type, &shape);
        if (parameters[i]) {
            scope_give(&inner, parameters[i], parameter);
        }
    }
    for (int i = 0; i < twins.count; i++) {
        Value sum = function_add_parameter(batched, type_widened(twins.items[i]->type), twins.items[i]->shape);
        Value parameter = parameters[twins.items[i]->index];
        if (parameter) {
            inner.sums.items[parameter->id] = sum;
        }
    }
    scope_batch_checks(&inner);
    return inner;
}

static void batch_loop(BatchScope *s, const Node *n) {
    Arena *arena = s->into->arena;
    const int carried = n->flow->carried;
    const Function *original = &n->flow->functions[LOOP_BODY];
    const Values twins = twinned_outputs(s, n);
    Function condition;
    Function body;
    BatchScope testing = loop_scope(s, n, LOOP_CONDITION, twins, &condition);
    function_add_result(&condition, scope_image(&testing, n->flow->functions[LOOP_CONDITION].results.items[0]));
    BatchScope inner = loop_scope(s, n, LOOP_BODY, twins, &body);
    Values initial = {0};
    for (int i = 0; i < carried; i++) {
        const Variation variation = variation_of(inner.survey, original->parameters.items[i]);
        PUSH(arena, &initial, image_like(s, n->x[i], variation));
        function_add_result(&body, image_like(&inner, original->results.items[i], variation));
    }
    for (int i = 0; i < twins.count; i++) {
        PUSH(arena, &initial, scope_sum(s, n->x[twins.items[i]->index]));
        function_add_result(&body, scope_sum(&inner, original->results.items[twins.items[i]->index]));
    }
    Value *images = NEW_ARRAY(arena, Value, n->y_count);
    for (int i = carried + 1; i < n->y_count; i++) {
        images[i] = graph_capture(body.graph, scope_image(&inner, original->results.items[i - 1]));
    }
    Node *loop = flow_add_loop(s->into, condition, body, initial);
    for (int i = 0; i < n->y_count; i++) {
        images[i] = i < carried    ? loop->y[i]
                    : i == carried ? loop->y[initial.count]
                                   : flow_keep(loop, LOOP_BODY, images[i]);
    }
    set_images(s, n, images);
    for (int i = 0; i < twins.count; i++) {
        s->sums.items[twins.items[i]->id] = loop->y[carried + i];
    }
}

void batch_flow(BatchScope *s, const Node *n) {
    (is_loop(n) ? batch_loop : batch_branch)(s, n);
}
