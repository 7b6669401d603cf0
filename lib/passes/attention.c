/* Computes attention in blocks. The sinks of a region that do not wait for each other become one step, so a gradient
 * has one step for the forward pass and one for the backward pass, which computes the softmax again. */
#include "passes/attention_body.h"
#include "passes/passes.h"

enum {
    /* This many queries fill whole panels of a matmul on every instruction set. */
    BLOCK = 64,
    EAGER_BLOCK = 3,
    /* Fewer scores for each head stay in the cache, where keeping them costs less than computing them again. */
    FEWEST_SCORES = 1 << 17,
};

static bool is_worth_blocks(const Region *r) {
    const int64_t shorter = min_i64(r->queries, r->keys);
    return r->queries * r->keys >= FEWEST_SCORES && shorter >= 2 * (int64_t)BLOCK && shorter >= r->features;
}

static bool reads_marked(const Step *step, const bool *marks) {
    bool found = false;
    for (int i = 0; i < step->input_count; i++) {
        found |= marks[step->inputs[i].buffer->id];
    }
    return found;
}

/* Returns the number of the sink that a step is, or the number of sinks. */
static int sink_number(const Region *r, const Step *step) {
    int number = 0;
    while (number < r->sinks.count && r->sinks.items[number].step != step) {
        number++;
    }
    return number;
}

/* Replaces the region's first sink, and every other that does not depend on one that is replaced. The new step stands
 * where the last of them did, and the steps that need its outputs are put off until then. */
static void replace_sinks(Lowering *l, Region *r, int64_t block) {
    Arena *scratch = arena_child(r->arena);
    Step **steps = CLONE_ARRAY(scratch, Step *, l->steps.items, l->steps.count);
    const int count = l->steps.count;
    bool *is_late = NEW_ARRAY(scratch, bool, l->buffers.count);
    bool *waits = NEW_ARRAY(scratch, bool, count);
    VECTOR(Sink) group = {0};
    int last = 0;
    for (int at = 0; at < count; at++) {
        const Step *step = steps[at];
        waits[at] = reads_marked(step, is_late);
        const int sink = sink_number(r, step);
        if (!waits[at] && sink < r->sinks.count) {
            PUSH(scratch, &group, r->sinks.items[sink]);
            r->sinks.items[sink] = r->sinks.items[--r->sinks.count];
            steps[last = at] = NULL;
        }
        for (int i = 0; i < step->output_count; i++) {
            is_late[step->outputs[i].buffer->id] |= waits[at] || !steps[at];
        }
    }
    l->steps.count = 0;
    for (int at = 0; at < last; at++) {
        if (steps[at] && !waits[at]) {
            PUSH(l->arena, &l->steps, steps[at]);
        }
    }
    add_attention(l, r, group.items, group.count, block);
    for (int at = 0; at < count; at++) {
        if (waits[at] || at > last) {
            PUSH(l->arena, &l->steps, steps[at]);
        }
    }
    arena_free(scratch);
}

static bool has_maximum(const Lowering *l) {
    bool found = false;
    for (int at = 0; at < l->steps.count; at++) {
        found |= l->steps.items[at]->kind == STEP_MAP && l->steps.items[at]->map.results->reduction == REDUCE_MAX;
    }
    return found;
}

void block_attention(Lowering *l, Eagerness eagerness) {
    if (!has_maximum(l)) {
        return;
    }
    const int64_t block = eagerness == EAGERLY ? EAGER_BLOCK : max_i64(BLOCK, l->limits.attention_block);
    Arena *scratch = arena_child(l->arena);
    Dataflow *flows = trace_dataflow(scratch, l);
    const Steps steps = {CLONE_ARRAY(scratch, Step *, l->steps.items, l->steps.count), l->steps.count};
    for (int at = 0; at < steps.count; at++) {
        Region region = {scratch, flows, at + 1};
        if (may_begin_softmax(flows, steps.items[at]) && find_region(&region, steps.items[at]) &&
            (eagerness == EAGERLY || is_worth_blocks(&region))) {
            while (region.sinks.count > 0) {
                replace_sinks(l, &region, min_i64(block, region.queries));
            }
        }
    }
    arena_free(scratch);
    prune_steps(l);
}
