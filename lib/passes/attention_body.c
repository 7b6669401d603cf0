#include "passes/attention_body.h"

#include "passes/passes.h"
#include "step/attention.h"

/* Ties a view of the plan, with the keys before the queries, to what stands for it in a block. */
typedef struct Counterpart {
    View outer;
    AttentionRole role;
    View inner;
} Counterpart;

typedef VECTOR(Counterpart) Counterparts;

typedef struct BodyBuilder {
    const Region *region;
    Attention *attention;
    Arena *arena;
    Counterparts operands;
    Counterparts computed;
} BodyBuilder;

static const Counterpart *find_counterpart(const Counterparts *among, View outer, AttentionRole role) {
    for (int i = 0; i < among->count; i++) {
        if (among->items[i].role == role && view_equal(among->items[i].outer, outer)) {
            return &among->items[i];
        }
    }
    return NULL;
}

static View new_matrix(BodyBuilder *b, BufferKind kind, DType type, int64_t rows, int64_t columns) {
    return lower_buffer(&b->attention->body, kind, type, CLONE(b->arena, Shape, &SHAPE(rows, columns)));
}

/* Returns the part of an input that the first block of the first head reads. */
static View input_of(BodyBuilder *b, View outer, AttentionRole role) {
    const Counterpart *known = find_counterpart(&b->operands, outer, role);
    if (known) {
        return known->inner;
    }
    const int64_t block = b->attention->block;
    const Shape shape = SHAPE(role == PER_QUERY ? block : size_from_end(outer.shape, 2),
                              role == PER_SCORE ? block : size_from_end(outer.shape, 1));
    View inner = view_strided(b->arena, outer, &shape, outer.strides + outer.shape->rank - 2);
    inner.buffer = lowering_add_buffer(
        &b->attention->body, (Buffer){.count = outer.buffer->count, .type = view_type(outer), .kind = BUFFER_INPUT});
    PUSH(b->region->arena, &b->operands, (Counterpart){outer, role, inner});
    return inner;
}

static void add_inner_step(BodyBuilder *b, const Step *model, const View *inputs, View output) {
    Step *step = CLONE(b->arena, Step, model);
    step->inputs = CLONE_ARRAY(b->arena, View, inputs, step->input_count);
    step->outputs = CLONE(b->arena, View, &output);
    PUSH(b->arena, &b->attention->body.steps, step);
}

static View scores_of(BodyBuilder *b, View outer);

/* Adds a map on the counterparts of `outers`, and returns the whole of its result. */
static View add_map(BodyBuilder *b, const Step *model, const View *outers) {
    View inputs[MAX_OPERANDS] = {0};
    for (int i = 0; i < model->input_count; i++) {
        inputs[i] = scores_of(b, outers[i]);
    }
    const bool reduces = model->map.results->reduction != REDUCE_NONE;
    const View y = new_matrix(b, reduces ? BUFFER_OUTPUT : BUFFER_SCRATCH, view_type(*model->outputs),
                              reduces ? 1 : size_from_end(outers->shape, 2), b->attention->block);
    add_inner_step(b, model, inputs, view_broadcast(b->arena, y, inputs->shape));
    return y;
}

static View add_source(BodyBuilder *b, const Step *model, bool is_swapped) {
    const View keys = swapped_if(b->arena, model->inputs[is_swapped], is_swapped);
    const View queries = swapped_if(b->arena, model->inputs[!is_swapped], !is_swapped);
    const View factors[] = {input_of(b, keys, PER_KEY), swapped_if(b->arena, input_of(b, queries, PER_QUERY), true)};
    const View y = new_matrix(b, BUFFER_SCRATCH, view_type(*model->outputs), b->attention->keys, b->attention->block);
    add_inner_step(b, model, factors, y);
    return y;
}

static View member_of(BodyBuilder *b, const Dataflow *flow) {
    const Step *writer = flow->writer;
    const Counterpart *known = find_counterpart(&b->computed, *writer->outputs, PER_SCORE);
    if (known) {
        return known->inner;
    }
    View outers[MAX_OPERANDS] = {0};
    for (int i = 0; i < writer->input_count; i++) {
        outers[i] = swapped_if(b->arena, writer->inputs[i], flow->is_swapped);
    }
    const View y = writer->kind == STEP_MAP ? add_map(b, writer, outers) : add_source(b, writer, flow->is_swapped);
    PUSH(b->region->arena, &b->computed, (Counterpart){*writer->outputs, PER_SCORE, y});
    return y;
}

/* A mask that comes from ranges or other small tensors is computed in each block too, so that it is never whole. */
static View mask_of(BodyBuilder *b, View outer) {
    const Dataflow *flow = &b->region->flows[outer.buffer->id];
    const Counterpart *known = find_counterpart(&b->computed, outer, PER_SCORE);
    if (known) {
        return known->inner;
    }
    const int64_t *strides = outer.strides + outer.shape->rank - 2;
    bool is_generated = flow->generating_maps > 0 && strides[0] != 0 && strides[1] != 0;
    View outers[MAX_OPERANDS] = {0};
    for (int i = 0; is_generated && i < flow->writer->input_count; i++) {
        is_generated = view_compose(b->arena, outer, flow->writer->inputs[i], &outers[i]);
    }
    if (!is_generated) {
        return input_of(b, outer, PER_SCORE);
    }
    const View y = add_map(b, flow->writer, outers);
    PUSH(b->region->arena, &b->computed, (Counterpart){outer, PER_SCORE, y});
    return y;
}

/* Returns a block of a view [heads..., keys, queries]. */
static View scores_of(BodyBuilder *b, View outer) {
    if (!is_in_region(b->region, outer.buffer)) {
        return mask_of(b, outer);
    }
    const Shape *shape = CLONE(b->arena, Shape, &SHAPE(size_from_end(outer.shape, 2), b->attention->block));
    return view_broadcast(b->arena, member_of(b, &b->region->flows[outer.buffer->id]), shape);
}

/* Adds a sink with the scores as its first factor. If they were the second, the result is transposed. */
static Counterpart add_sink(BodyBuilder *b, Lowering *l, Sink sink) {
    const bool is_transposed = sink.scores == 1;
    const bool sums_keys = sink.is_swapped != is_transposed;
    const View scores = scores_of(b, swapped_if(b->arena, sink.step->inputs[sink.scores], sink.is_swapped));
    const View other = swapped_if(b->arena, sink.step->inputs[!sink.scores], is_transposed);
    const View factors[] = {swapped_if(b->arena, scores, sums_keys),
                            input_of(b, other, sums_keys ? PER_KEY : PER_QUERY)};
    const View inner = new_matrix(b, BUFFER_OUTPUT, view_type(*sink.step->outputs), factors[0].shape->dims[0],
                                  factors[1].shape->dims[1]);
    add_inner_step(b, sink.step, factors, inner);
    const View outer = swapped_if(b->arena, *sink.step->outputs, is_transposed);
    return (Counterpart){is_transposed ? lower_buffer(l, BUFFER_SCRATCH, view_type(outer), outer.shape) : outer,
                         sums_keys ? PER_QUERY : PER_KEY, inner};
}

/* Gives the buffer of operand i the id i. */
static void number_operands_first(const BodyBuilder *b) {
    Buffer **buffers = b->attention->body.buffers.items;
    for (int i = 0; i < b->operands.count; i++) {
        Buffer *operand = b->operands.items[i].inner.buffer;
        buffers[i]->id = operand->id;
        buffers[operand->id] = buffers[i];
        operand->id = i;
        buffers[i] = operand;
    }
}

static void move_sinks_last(const BodyBuilder *b) {
    const Steps *steps = &b->attention->body.steps;
    Steps sinks = {0};
    int count = 0;
    for (int at = 0; at < steps->count; at++) {
        Step *step = steps->items[at];
        if (step->outputs->buffer->id < b->operands.count) {
            PUSH(b->region->arena, &sinks, step);
        } else {
            steps->items[count++] = step;
        }
    }
    for (int i = 0; i < sinks.count; i++) {
        steps->items[count++] = sinks.items[i];
    }
}

static void finish_body(const BodyBuilder *b) {
    Lowering *body = &b->attention->body;
    number_operands_first(b);
    fuse_producers(body, FUSE_FREELY);
    fuse_siblings(body, FUSE_FREELY);
    move_sinks_last(b);
    b->attention->layout = assign_buffers(body, RESULTS_APART);
}

static Step *attention_step(const BodyBuilder *b, int output_count, const Origin *origin) {
    View *operands = NEW_ARRAY(b->arena, View, b->operands.count);
    AttentionRole *roles = NEW_ARRAY(b->arena, AttentionRole, b->operands.count);
    for (int i = 0; i < b->operands.count; i++) {
        operands[i] = b->operands.items[i].outer;
        roles[i] = b->operands.items[i].role;
    }
    b->attention->roles = roles;
    const int input_count = b->operands.count - output_count;
    const Step step = {STEP_ATTENTION,           input_count, output_count, origin, operands, operands + input_count,
                       .attention = b->attention};
    return CLONE(b->arena, Step, &step);
}

void add_attention(Lowering *l, const Region *region, const Sink *sinks, int sink_count, int64_t block) {
    const Attention attention = {region->heads, region->queries, region->keys, block,
                                 .body = {.arena = l->arena, .limits = l->limits}};
    BodyBuilder b = {region, CLONE(l->arena, Attention, &attention), l->arena};
    Counterpart *outputs = NEW_ARRAY(region->arena, Counterpart, sink_count);
    for (int i = 0; i < sink_count; i++) {
        outputs[i] = add_sink(&b, l, sinks[i]);
    }
    for (int i = 0; i < sink_count; i++) {
        PUSH(region->arena, &b.operands, outputs[i]);
    }
    finish_body(&b);
    PUSH(l->arena, &l->steps, attention_step(&b, sink_count, sinks->step->origin));
    for (int i = 0; i < sink_count; i++) {
        if (sinks[i].scores == 1) {
            const Origin *outer = set_origin(l->arena, sinks[i].step->origin);
            lower_copy(l, *sinks[i].step->outputs, swapped_if(l->arena, outputs[i].outer, true));
            set_origin(l->arena, outer);
        }
    }
}
