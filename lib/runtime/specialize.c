#include "runtime/specialize.h"

#include "base/text.h"
#include "graph/copy.h"
#include "graph/verify.h"
#include "step/verifier.h"

/* Constants up to this size are merged by their contents. */
enum { SMALL_CONSTANT_BYTES = 128 };

typedef struct Specializer {
    const Staging *staging;
    PlanStyle style;
    Arena *scratch;
    Graph *graph;
    GraphCopier copier;
    HashMap constants;
    Text key;
    /* This is indexed by the id of a copied value. A view has no buffer until it is first needed. */
    VECTOR(View) views;
    Lowering *lowering;
} Specializer;

static View *view_slot(Specializer *s, Value value) {
    while (s->views.count < s->graph->value_count) {
        PUSH(s->scratch, &s->views, (View){0});
    }
    return &s->views.items[value->id];
}

static Value shared_constant(Specializer *s, const Tensor *tensor) {
    s->key.size = 0;
    text_append(&s->key, &tensor->type, sizeof tensor->type);
    text_append(&s->key, &tensor->shape.rank, sizeof tensor->shape.rank);
    text_append(&s->key, tensor->shape.dims, tensor->shape.rank * sizeof(int64_t));
    if (tensor_bytes(tensor) <= SMALL_CONSTANT_BYTES) {
        text_append(&s->key, tensor->data, tensor_bytes(tensor));
    } else {
        text_append(&s->key, &tensor->data, sizeof tensor->data);
    }
    Value constant = hash_map_find(&s->constants, s->key.data, s->key.size);
    if (!constant) {
        constant = graph_constant(s->graph, tensor);
        hash_map_store(s->scratch, &s->constants, arena_copy(s->scratch, s->key.data, s->key.size), s->key.size,
                       constant);
    }
    return constant;
}

/* Returns the value for a known tensor. It is a constant, unless the tensor is watched. A watched one becomes a
 * placeholder that is bound to the data, so that nothing is folded or simplified through it. */
static Value settled(Specializer *s, const Tensor *tensor, bool is_watched) {
    if (!is_watched) {
        return shared_constant(s, tensor);
    }
    Value input = graph_input(s->graph, tensor->type, &tensor->shape);
    *view_slot(s, input) = lower_constant(s->lowering, tensor);
    return input;
}

/* Returns what stands for a value of the staged graph in the specialized one. Constants are added on first use. */
static Value counterpart(Specializer *s, Value original) {
    const Placement *p = placement_of(s->staging, original);
    Value *rebuilt = &s->copier.copies[p->source->id];
    if (!*rebuilt) {
        *rebuilt = settled(s, p->source->known, p->is_watched);
    }
    return *rebuilt;
}

static void specialize_node(Specializer *s, const Node *original) {
    set_origin(s->scratch, original->origin);
    for (int i = 0; i < original->x_count; i++) {
        if (original->x[i]->type == TYPE_VARIANT) {
            fail(s->scratch, "gtape has no %s for lists", original->op->name);
        }
        s->copier.copies[original->x[i]->id] = counterpart(s, original->x[i]);
    }
    s->graph->folding = s->style == PLAN_TUNED ? FOLD_SMALL : FOLD_INDICES;
    for (int i = 0; i < original->y_count; i++) {
        s->graph->folding = placement_of(s->staging, original->y[i])->must_fold ? FOLD_ALL : s->graph->folding;
    }
    const Node *n = copier_copy_node(&s->copier, original);
    for (int i = 0; i < n->y_count; i++) {
        Value y = value_resolved(n->y[i]);
        if (y->known) {
            y = settled(s, y->known, placement_of(s->staging, original->y[i])->is_watched);
        } else if (s->style == PLAN_TUNED && y->node->op->simplify) {
            Value simpler = y->node->op->simplify(s->graph, y->node);
            y = simpler ? value_resolved(simpler) : y;
        }
        s->copier.copies[original->y[i]->id] = y;
    }
}

static View view_of(Specializer *s, Value value) {
    value = value_resolved(value);
    View *view = view_slot(s, value);
    if (!view->buffer) {
        *view = lower_constant(s->lowering, value->known);
    }
    return *view;
}

static void lower_nodes(Specializer *s) {
    VECTOR(View) inputs = {0};
    for (int id = 0; id < s->graph->nodes.count; id++) {
        const Node *n = s->graph->nodes.items[id];
        if (n->is_composite || !n->op->lower || (n->y_count > 0 && n->y[0]->known)) {
            continue;
        }
        set_origin(s->scratch, n->origin);
        inputs.count = 0;
        for (int i = 0; i < n->x_count; i++) {
            PUSH(s->scratch, &inputs, view_of(s, n->x[i]));
        }
        n->op->lower(s->lowering, n, inputs.items, n->y_count ? view_slot(s, n->y[0]) : NULL);
    }
}

/* An output of a few elements is copied all the same, since a remote device's host may compute it too. */
static Forwarded forwarding_of(const StageCall *call, const LoweredStage *lowered, View output) {
    const bool may_be = call->may_forward && output.buffer->kind == BUFFER_INPUT && view_is_whole(output) &&
                        view_count(output) > MAX_RANK;
    for (int i = 0; may_be && i < call->stage->inputs.count; i++) {
        if (lowered->inputs[i] == output.buffer) {
            return (Forwarded){i, output.shape};
        }
    }
    return (Forwarded){0};
}

/* An output must be the whole of a buffer of its own, so any other view is copied into one. */
static View lower_output(Specializer *s, View view, bool is_forwarded) {
    if (is_forwarded) {
        return lower_buffer(s->lowering, BUFFER_OUTPUT, view_type(view), CLONE(s->lowering->arena, Shape, &SHAPE(0)));
    }
    if (view.buffer->kind != BUFFER_SCRATCH || !view_is_whole(view)) {
        const View own = lower_buffer(s->lowering, BUFFER_SCRATCH, view_type(view), view.shape);
        lower_copy(s->lowering, own, view);
        view = own;
    }
    view.buffer->kind = BUFFER_OUTPUT;
    return view;
}

/* Clears the entries that an earlier plan left in the copier's array, which all plans of a program share. */
static void forget_constants(Specializer *s, const Stage *stage) {
    for (int at = 0; at < stage->nodes.count; at++) {
        const Node *n = stage->nodes.items[at];
        for (int i = 0; i < n->x_count; i++) {
            s->copier.copies[placement_of(s->staging, n->x[i])->source->id] = NULL;
        }
    }
}

LoweredStage lowered_stage_new(Arena *arena, const StageCall *call) {
    const Stage *stage = call->stage;
    return (LoweredStage){{.arena = arena, .limits = call->runtime->device->limits},
                          NEW_ARRAY(arena, Buffer *, stage->inputs.count),
                          NEW_ARRAY(arena, View, stage->outputs.count),
                          NEW_ARRAY(arena, const Tensor *, stage->outputs.count),
                          NEW_ARRAY(arena, Forwarded, stage->outputs.count)};
}

LoweredStage specialize_stage(Arena *arena, const StageCall *call) {
    const Origin *outer = set_origin(arena, NULL);
    const Stage *stage = call->stage;
    Value *rebuilt = call->rebuilt;
    LoweredStage result = lowered_stage_new(arena, call);
    Specializer s = {call->staging, call->runtime->style, arena_child(arena),
                     graph_new(arena, call->staging->graph->catalog), .lowering = &result.lowering};
    s.copier = (GraphCopier){s.graph, s.scratch, rebuilt, .merges_equal_nodes = s.style == PLAN_TUNED};
    s.key.arena = s.scratch;
    forget_constants(&s, stage);
    for (int i = 0; i < stage->inputs.count; i++) {
        const StageInput *input = &stage->inputs.items[i];
        const Tensor *tensor = &call->inputs[i]->tensor;
        if (input->is_key) {
            rebuilt[input->value->id] = shared_constant(&s, tensor_copy(arena, tensor));
        } else {
            Value value = rebuilt[input->value->id] = graph_input(s.graph, tensor->type, &tensor->shape);
            *view_slot(&s, value) = lower_buffer(s.lowering, BUFFER_INPUT, value->type, value->shape);
            result.inputs[i] = view_slot(&s, value)->buffer;
        }
    }
    for (int i = 0; i < stage->nodes.count; i++) {
        specialize_node(&s, stage->nodes.items[i]);
    }
    if (verification_is_on(arena)) {
        graph_verify(s.graph, "specialization");
    }
    lower_nodes(&s);
    for (int i = 0; i < stage->outputs.count; i++) {
        set_origin(arena, stage->outputs.items[i]->node->origin);
        Value output = counterpart(&s, stage->outputs.items[i]);
        const View view = view_of(&s, output);
        result.forwarded[i] = forwarding_of(call, &result, view);
        result.outputs[i] = lower_output(&s, view, result.forwarded[i].shape != NULL);
        result.known[i] = output->known;
    }
    arena_free(s.scratch);
    set_origin(arena, outer);
    return result;
}
