#include "api/gradient.h"

#include "api/engine.h"
#include "api/script.h"
#include "ops/formula.h"
#include "session/jacobian.h"

/* Its inputs are the numbered tensors. Outside a trace they are followed by a vector with the random nonce of each
 * line. */
typedef struct GradientRoutine {
    Routine routine;
    ScriptLines lines; /* They stand in reverse order. */
    int number_count;
    int target_count;
    const int *targets;
    const int *sources;
    const int *upstream;
    GradientKind kind;
    bool is_traced;
} GradientRoutine;

/* Returns a Jacobian or a Hessian for each source, or NULL for one that is not connected to the target. */
static Value *matrices_of(const Tape *tape, GradientKind kind, const Value *upstream) {
    Arena *arena = tape->graph->arena;
    const bool *is_connected = tape_connections(tape);
    Value *matrices = NEW_ARRAY(arena, Value, tape->sources.count);
    Tape connected = *tape;
    connected.sources = (Values){0};
    for (int i = 0; i < tape->sources.count; i++) {
        if (is_connected[i]) {
            PUSH(arena, &connected.sources, tape->sources.items[i]);
        }
    }
    if (connected.sources.count == 0) {
        return matrices;
    }
    const Value *found = kind == KIND_JACOBIAN ? whole_jacobians(&connected) : whole_hessians(&connected, upstream);
    for (int i = 0; i < tape->sources.count; i++) {
        matrices[i] = is_connected[i] ? *found++ : NULL;
    }
    return matrices;
}

static Value *walk_back(const GradientRoutine *self, const RoutineUse *use, const Value *values, Values held) {
    Graph *g = use->graph;
    Tape tape = {.graph = g, .held = held, .options = tape_options_of(&self->routine, use)};
    Values upstream = {0};
    for (int i = 0; i < self->target_count; i++) {
        if (self->targets[i] != UNNUMBERED) {
            Value y = values[self->targets[i]];
            PUSH(g->arena, &tape.targets, y);
            PUSH(g->arena, &upstream,
                 self->upstream[i] == UNNUMBERED ? filled_like(g, y, 1)
                                                 : broadcast_like(g, values[self->upstream[i]], y));
        }
    }
    for (int i = 0; i < self->routine.output_count; i++) {
        if (self->sources[i] != UNNUMBERED) {
            PUSH(g->arena, &tape.sources, values[self->sources[i]]);
        }
    }
    return self->kind == KIND_GRADIENT ? tape_gradients(&tape, upstream.items)
                                       : matrices_of(&tape, self->kind, upstream.items);
}

/* In a trace the operations are in the graph already, so the backward pass need only stop where the recording does. */
static Value *differentiate_in_place(const GradientRoutine *self, const RoutineUse *use) {
    const bool *is_made = made_by_lines(use->graph->arena, &self->lines, self->number_count);
    Values held = {0};
    for (int number = 0; number < self->number_count; number++) {
        if (!is_made[number]) {
            PUSH(use->graph->arena, &held, use->x[number]);
        }
    }
    Value *gradients = walk_back(self, use, use->x, held);
    if (use->singularities) {
        use->singularities->held.count = 0; /* They only mark where the recording ends, and an outer tape goes on. */
    }
    return gradients;
}

/* Fills in the values that the lines make, and returns those of them that can have gradients. */
static Values rebuild_lines(const GradientRoutine *self, const RoutineUse *use, Value *values) {
    Graph *g = use->graph;
    Values saved = {0};
    for (int at = self->lines.count - 1; at >= 0; at--) {
        const ScriptLine *line = &self->lines.items[at];
        const OperationSeed random = self->is_traced ? use->random : (OperationSeed){use->x[self->number_count], at};
        const Value *y = line_build(line, use_within(use, g, random), values);
        for (int i = 0; i < line->routine->output_count; i++) {
            if (line->y[i] != UNNUMBERED) {
                values[line->y[i]] = with_identity(g, use->x[line->y[i]]);
                values[line->y[i]]->node->x[0] = y[i];
                if (type_in(y[i]->type, TRAINABLE)) {
                    PUSH(g->arena, &saved, values[line->y[i]]);
                }
            }
        }
    }
    return saved;
}

/* A rule may read its op's output, as that of Exp does. The nodes from `first` on are made to read the saved one, so
 * that the op is not computed again, and an outer tape sees that use of it, as TensorFlow's does. */
static void read_saved_outputs(Graph *g, int first, Values saved) {
    Value *by_rebuilt = NEW_ARRAY(g->arena, Value, g->value_count);
    for (int i = 0; i < saved.count; i++) {
        by_rebuilt[saved.items[i]->node->x[0]->id] = saved.items[i];
    }
    for (int id = first; id < g->nodes.count; id++) {
        Node *n = g->nodes.items[id];
        for (int i = 0; i < n->x_count + (n->is_composite ? n->y_count : 0); i++) {
            Value *read = i < n->x_count ? &n->x[i] : &n->y[i - n->x_count]->inner;
            *read = by_rebuilt[(*read)->id] ? by_rebuilt[(*read)->id] : *read;
        }
    }
}

/* To move a source, a safeguard computes the saved tensors again. It moves the caller's tensor and not its Identity, so
 * that an outer gradient sees the same move. */
static void tell_safeguard(Singularities *singularities, const Value *values, const bool *is_made, int count) {
    Graph *g = singularities->graph;
    Value *given = NEW_ARRAY(g->arena, Value, g->value_count);
    for (int number = 0; number < count; number++) {
        if (is_made[number]) {
            PUSH(g->arena, &singularities->recomputations, (Recomputation){values[number], values[number]->node->x[0]});
        } else {
            given[values[number]->id] = values[number]->inner;
        }
    }
    for (Value *source = singularities->sources.items;
         source < singularities->sources.items + singularities->sources.count; source++) {
        *source = given[(*source)->id] ? given[(*source)->id] : *source;
    }
}

/* Each saved tensor gets an Identity, and the operations are built again on those. During the backward pass the
 * Identity of an output reads the rebuilt output, so that its gradient flows there. Afterwards it reads the saved
 * tensor again, so a rebuilt operation is computed only if the gradient needs something inside it. A traced gradient is
 * built this way only to find its shapes. */
static Value *differentiate_again(const GradientRoutine *self, const RoutineUse *use) {
    Graph *g = use->graph;
    const bool *is_made = made_by_lines(g->arena, &self->lines, self->number_count);
    Value *values = NEW_ARRAY(g->arena, Value, self->number_count);
    for (int number = 0; number < self->number_count; number++) {
        values[number] = is_made[number] ? NULL : with_identity(g, use->x[number]);
    }
    const Values saved = rebuild_lines(self, use, values);
    const int first = g->nodes.count;
    Value *gradients = walk_back(self, use, values, (Values){0});
    read_saved_outputs(g, first, saved);
    if (use->singularities) {
        tell_safeguard(use->singularities, values, is_made, self->number_count);
    }
    for (int number = 0; number < self->number_count; number++) {
        values[number]->node->x[0] = values[number]->inner;
    }
    return gradients;
}

static void build_gradient(const Routine *routine, const RoutineUse *use) {
    const GradientRoutine *self = (const GradientRoutine *)routine;
    Graph *g = use->graph;
    const Value *gradients = (use->follows_trace ? differentiate_in_place : differentiate_again)(self, use);
    for (int i = 0; i < routine->output_count; i++) {
        Value source = self->sources[i] == UNNUMBERED ? NULL : use->x[self->sources[i]];
        Value gradient = source ? *gradients++ : NULL;
        use->is_absent[i] = !gradient;
        if (self->kind != KIND_GRADIENT && gradient) {
            use->y[i] = with_identity(g, gradient);
            continue;
        }
        use->y[i] = !source ? scalar_of(g, TYPE_FLOAT32, 0)
                            : as_declared(g, gradient ? gradient : filled_like(g, source, 0),
                                          CLONE(g->arena, Tensor, (&(Tensor){source->type, *source->shape, NULL})));
    }
}

Handles upstream_read(gtape_context *context, gtape_tensor *const *targets, gtape_tensor *const *upstream, int count) {
    Arena *arena = context->scratch;
    Handles read = {NEW_ARRAY(arena, gtape_tensor *, count), count, count};
    for (int i = 0; upstream && i < count; i++) {
        Handles one = {0};
        add_operands(context, &one, &upstream[i], upstream[i] != NULL, "an upstream gradient");
        const Tensor *target = &targets[i]->value;
        const Tensor *given = upstream[i] ? &upstream[i]->value : target;
        if (given->type != target->type || !shape_compatible(&given->shape, &target->shape)) {
            fail(arena, "target %d is %s, and its upstream gradient is %s", i, spec_text(arena, target),
                 spec_text(arena, given));
        }
        read.items[i] = upstream[i] ? *with_variables_read(context, one).items : NULL;
    }
    return read;
}

static bool leads_to_target(const ScriptWriter *writer, const Operation *operation) {
    for (int i = 0; i < operation->routine->output_count; i++) {
        if (script_knows(writer, operation->y[i]) && type_in(operation->y[i]->value.type, TRAINABLE | BOOLEANS)) {
            return true;
        }
    }
    return false;
}

gtape_tensor **apply_gradient(gtape_context *context, const GradientRequest *request) {
    GradientRoutine *self = NEW_ROUTINE(context, GradientRoutine, build_gradient, request->sources.count);
    ScriptWriter writer = {&self->routine};
    int64_t *nonces = NEW_ARRAY(context->scratch, int64_t, request->operations.count);
    self->is_traced = context->trace != NULL;
    routine_add_to_key(&self->routine, self->is_traced);
    self->kind = request->kind;
    routine_add_to_key(&self->routine, self->kind);
    self->target_count = request->targets.count;
    self->targets = script_number(&writer, request->targets.items, request->targets.count);
    for (int at = request->operations.count - 1; at >= 0; at--) {
        const Operation *operation = request->operations.items[at];
        if (leads_to_target(&writer, operation)) {
            nonces[self->lines.count] = operation->nonce;
            PUSH(self->routine.object.arena, &self->lines, script_line(&writer, operation));
        }
    }
    routine_add_to_key(&self->routine, self->lines.count);
    self->sources = script_find_numbers(&writer, request->sources.items, request->sources.count);
    self->upstream = script_number(&writer, request->upstream.items, request->upstream.count);
    self->number_count = writer.tensors.count;
    if (!self->is_traced) {
        PUSH(context->scratch, &writer.tensors,
             handle_new(context, &(Tensor){TYPE_INT64, SHAPE(self->lines.count), nonces}, NULL));
    }
    return apply_routine(engine_intern(&self->routine), writer.tensors);
}
