/* Plans an `Attention` step. Its inner steps are repeated for each block of queries and each group of heads, with the
 * group as their batch. So a block's scores are in the workspace, which does not grow with the number of queries. */
#include "step/attention.h"

#include "kernels/cuda/steps/steps.h"

/* A group has this many scores in a block, unless one head has more or memory is short. That repays a launch many times
 * over. */
enum { MOST_SCORES = 16 << 20 };

/* The heads of a group lie `gap` heads apart, and evenly in every operand. */
typedef struct HeadGroups {
    int64_t size;
    int64_t gap;
} HeadGroups;

typedef struct BlockPlanner {
    GpuCommands *commands;
    const Step *step;
    HeadGroups groups;
    View *places; /* for each inner buffer that is no operand, its memory for a whole group */
    int64_t first_head;
    int64_t heads;
    int64_t first_query;
} BlockPlanner;

static int64_t head_stride(View operand, HeadGroups groups) {
    return groups.size > 1 ? head_start(operand, groups.gap) - head_start(operand, 0) : 0;
}

static bool lies_evenly(const Step *step, HeadGroups groups) {
    bool holds = true;
    for (int i = 0; i < operand_count(step); i++) {
        const View operand = step_operand(step, i);
        for (int64_t head = 0; holds && head < step->attention->heads; head++) {
            holds = head / groups.gap % groups.size == 0 ||
                    head_start(operand, head) - head_start(operand, head - groups.gap) == head_stride(operand, groups);
        }
    }
    return holds;
}

/* Returns the longest run of heads that one stride walks: the heads of a sample, or one head of every sample. */
static HeadGroups longest_groups(const Step *step) {
    const int64_t heads = step->attention->heads;
    HeadGroups inner = {heads, 1};
    while (heads % inner.size != 0 || !lies_evenly(step, inner)) {
        inner.size--;
    }
    const HeadGroups outer = {heads / inner.size, inner.size};
    return outer.size > inner.size && lies_evenly(step, outer) ? outer : inner;
}

/* Returns an inner view for the current heads and queries, with the heads as its first axis. */
static View placed(const BlockPlanner *p, View inner) {
    const Step *step = p->step;
    const int id = inner.buffer->id;
    View base = p->places[id];
    int64_t stride = inner.buffer->count;
    if (id < operand_count(step)) {
        const AttentionRole role = step->attention->roles[id];
        base = step_operand(step, id);
        const int64_t query_stride = role == PER_KEY ? 0 : base.strides[base.shape->rank - (role == PER_QUERY ? 2 : 1)];
        stride = head_stride(base, p->groups);
        base.offset = head_start(base, p->first_head) + p->first_query * query_stride;
    }
    const int64_t *dims = inner.shape->dims;
    return view_strided(p->commands->arena, base, &SHAPE(p->heads, dims[0], dims[1]),
                        (int64_t[]){stride, inner.strides[0], inner.strides[1]});
}

static void add_block(const BlockPlanner *p) {
    const Attention *a = p->step->attention;
    for (int at = 0; at < a->body.steps.count; at++) {
        const BlockSize size = {a->keys, min_i64(a->block, a->queries - p->first_query), p->first_query > 0};
        Step *inner = attention_inner_step(p->commands->arena, p->step, at, size);
        for (int i = 0; i < inner->input_count; i++) {
            inner->inputs[i] = placed(p, inner->inputs[i]);
        }
        for (int i = 0; i < inner->output_count; i++) {
            inner->outputs[i] = placed(p, inner->outputs[i]);
        }
        add_step_commands(p->commands, inner);
    }
}

/* The body's own layout is stretched by the number of heads, which keeps apart what it keeps apart. */
static void place_buffers(BlockPlanner *p) {
    GpuCommands *c = p->commands;
    const Attention *a = p->step->attention;
    const int64_t start = reserve_workspace(c, TYPE_UINT8, p->heads * a->layout.arena_bytes).value;
    p->places = NEW_ARRAY(c->arena, View, a->body.buffers.count);
    for (int id = operand_count(p->step); id < a->body.buffers.count; id++) {
        const Buffer *buffer = a->body.buffers.items[id];
        const Shape shape = SHAPE(p->heads * buffer->count);
        p->places[id] = buffer->kind == BUFFER_OUTPUT
                            ? temporary(c, buffer->type, &shape)
                            : temporary_at(c, buffer->type, &shape, start + p->heads * a->layout.offsets[id]);
    }
}

void cuda_attention(GpuCommands *c, const Step *step) {
    const Attention *a = step->attention;
    const HeadGroups groups = longest_groups(step);
    const int64_t fitting = min_i64(MOST_SCORES / (a->keys * a->block), workspace_room(c) / a->layout.arena_bytes);
    const int64_t parts = ceil_div(groups.size, max_i64(fitting, 1));
    BlockPlanner p = {c, step, groups, .heads = ceil_div(groups.size, parts)};
    place_buffers(&p);
    for (int64_t group = 0; group < a->heads / groups.size; group++) {
        for (int64_t part = 0; part < parts; part++) {
            const int64_t first = share_start(groups.size, parts, part);
            p.first_head = groups.gap == 1 ? group * groups.size + first : group + first * groups.gap;
            p.heads = share_start(groups.size, parts, part + 1) - first;
            for (p.first_query = 0; p.first_query < a->queries; p.first_query += a->block) {
                add_block(&p);
            }
        }
    }
}
