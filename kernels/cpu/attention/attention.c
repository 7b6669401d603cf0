/* Runs an `Attention` step. A thread takes a block of queries through the inner steps, whose kernels are prepared for
 * one thread, and leaves out the keys that a mask hides from the whole block. */
#include "kernels/cpu/attention/block.h"

#include <string.h>

/* With this many tasks for each thread, their number need not be a multiple of the number of threads. */
enum { TASKS_TO_BALANCE = 4 };

/* What one thread needs to point an inner step at its block. */
typedef struct AttentionThread {
    Buffer *buffers;
    View *views;
    KeyFilter *filter;
} AttentionThread;

typedef struct AttentionPlan {
    /* Entry i has the launches for a full block and i chunks of keys. Entry 0 is for a shorter block and all keys. */
    const Launch *launches[MOST_CHUNKS + 1];
    AttentionThread *threads;
    int64_t *offsets;     /* of each inner buffer that is no operand, in a thread's memory */
    int64_t buffer_bytes; /* The inner kernels' workspace follows a thread's buffers. */
    int64_t thread_bytes;
    /* The blocks of a head are dealt out in turn to this many tasks. Each task but the first has its own sums for the
     * outputs per key. */
    int64_t parts;
    int64_t *sums; /* for each such output, the offset of those sums in the workspace */
} AttentionPlan;

/* Returns the bytes of one head's matrix in an output. */
static int64_t head_bytes(const Step *step, int operand) {
    return buffer_bytes(step->attention->body.buffers.items[operand]);
}

/* Returns where a task's part of an operand begins. */
static char *operand_data(const Run *run, int operand, const AttentionBlock *block, int64_t part) {
    const Step *step = run->launch->step;
    const AttentionPlan *plan = run->launch->state;
    if (part == 0 || !is_summed_over_blocks(step, operand)) {
        return operand_tile(step, operand, block).data;
    }
    const int64_t bytes = head_bytes(step, operand);
    return run->workspace + plan->sums[operand] + ((part - 1) * step->attention->heads + block->head) * bytes +
           block->keys.first * (bytes / step->attention->keys);
}

static void bind_operands(const Run *run, const AttentionThread *own, const AttentionBlock *block, int64_t part) {
    for (int i = 0; i < operand_count(run->launch->step); i++) {
        own->buffers[i].data = operand_data(run, i, block, part);
    }
}

static void run_inner_steps(const Run *run, int thread, const AttentionBlock *block, int first, int end) {
    const Attention *a = run->launch->step->attention;
    const AttentionPlan *plan = run->launch->state;
    const AttentionThread *own = &plan->threads[thread];
    const Launch *launches =
        plan->launches[block->queries.count < a->block ? 0 : ceil_div(block->keys.count, chunk_keys(a))];
    for (int at = first; at < end; at++) {
        Launch launch = launches[at];
        Step step = *launch.step;
        for (int i = 0; i < operand_count(&step); i++) {
            own->views[i] = step_operand(&step, i);
            own->views[i].buffer = &own->buffers[own->views[i].buffer->id];
        }
        step.inputs = own->views;
        step.outputs = own->views + step.input_count;
        launch.step = &step;
        launch.run(&launch, run->workspace + thread * plan->thread_bytes + plan->buffer_bytes);
    }
}

static void run_block(const Run *run, int thread, AttentionBlock block, int64_t part) {
    const Step *step = run->launch->step;
    const AttentionThread *own = &((const AttentionPlan *)run->launch->state)->threads[thread];
    const Span all = block.keys;
    if (own->filter && block.queries.count == step->attention->block) {
        block.keys = guess_visible_keys(own->filter, step, &block);
    }
    bind_operands(run, own, &block, part);
    run_inner_steps(run, thread, &block, 0, first_sink(step));
    if (block.keys.count < all.count && !proves_rest_hidden(own->filter, step, &block, own->buffers)) {
        block.keys = all;
        bind_operands(run, own, &block, part);
        run_inner_steps(run, thread, &block, 0, first_sink(step));
    }
    run_inner_steps(run, thread, &block, first_sink(step), step->attention->body.steps.count);
}

static void run_task(const void *job, int64_t task, int thread) {
    const Run *run = job;
    const Step *step = run->launch->step;
    const Attention *a = step->attention;
    const AttentionPlan *plan = run->launch->state;
    const AttentionThread *own = &plan->threads[thread];
    const int64_t part = task % plan->parts;
    AttentionBlock block = {task / plan->parts, .keys = {0, a->keys}};
    for (int id = 0; id < a->body.buffers.count; id++) {
        if (id >= operand_count(step)) {
            own->buffers[id].data = run->workspace + thread * plan->thread_bytes + plan->offsets[id];
        } else if (is_summed_over_blocks(step, id)) {
            memset(operand_data(run, id, &block, part), 0, head_bytes(step, id));
        }
    }
    if (own->filter) {
        key_filter_begin_head(own->filter, step, block.head);
    }
    for (int64_t first = part * a->block; first < a->queries; first += plan->parts * a->block) {
        block.queries = (Span){first, min_i64(a->block, a->queries - first)};
        run_block(run, thread, block, part);
    }
}

/* Adds up the parts of one head's sums, in a fixed order. */
static void add_parts(const void *job, int64_t head, int thread) {
    const Run *run = job;
    const Step *step = run->launch->step;
    const AttentionBlock block = {head};
    for (int i = step->input_count; i < operand_count(step); i++) {
        const Buffer *y = step->attention->body.buffers.items[i];
        char *total = operand_data(run, i, &block, 0);
        for (int64_t part = 1;
             is_summed_over_blocks(step, i) && part < ((const AttentionPlan *)run->launch->state)->parts; part++) {
            cpu_of(run->launch)
                ->loops->scalars[SCALAR_ADD][y->type](y->count, total, total, operand_data(run, i, &block, part), NULL);
        }
    }
}

static void run_attention(const Launch *launch, char *workspace) {
    const AttentionPlan *plan = launch->state;
    const int64_t heads = launch->step->attention->heads;
    const Run run = {launch, workspace};
    pool_run(cpu_of(launch)->pool, heads * plan->parts, run_task, &run);
    if (plan->parts > 1) {
        pool_run(cpu_of(launch)->pool, heads, add_parts, &run);
    }
}

static const Launch *prepare_inner_steps(Arena *arena, const Launch *launch, AttentionPlan *plan, int64_t keys,
                                         int64_t queries) {
    const int count = launch->step->attention->body.steps.count;
    Launch *launches = NEW_ARRAY(arena, Launch, count);
    for (int at = 0; at < count; at++) {
        const Step *inner = attention_inner_step(arena, launch->step, at, (BlockSize){keys, queries, true});
        set_origin(arena, inner->origin);
        launches[at] = device_prepare(&cpu_of(launch)->alone->device, arena, inner);
        plan->thread_bytes =
            max_i64(plan->thread_bytes, plan->buffer_bytes + round_up(launches[at].workspace_bytes, CACHE_LINE));
    }
    return launches;
}

static AttentionThread new_thread(Arena *arena, const Launch *launch) {
    const Lowering *body = &launch->step->attention->body;
    int64_t most_operands = 0;
    for (int at = 0; at < body->steps.count; at++) {
        most_operands = max_i64(most_operands, operand_count(body->steps.items[at]) + 1);
    }
    const AttentionThread own = {NEW_ARRAY(arena, Buffer, body->buffers.count), NEW_ARRAY(arena, View, most_operands),
                                 key_filter_new(arena, cpu_of(launch), launch->step)};
    for (int id = 0; id < body->buffers.count; id++) {
        own.buffers[id] = *body->buffers.items[id];
    }
    return own;
}

static void place_buffers(Arena *arena, const Step *step, AttentionPlan *plan) {
    const Attention *a = step->attention;
    plan->offsets = CLONE_ARRAY(arena, int64_t, a->layout.offsets, a->body.buffers.count);
    plan->buffer_bytes = a->layout.arena_bytes;
    for (int id = operand_count(step); id < a->body.buffers.count; id++) {
        if (a->body.buffers.items[id]->kind == BUFFER_OUTPUT) {
            plan->offsets[id] = claim_workspace(&plan->buffer_bytes, buffer_bytes(a->body.buffers.items[id]));
        }
    }
}

static int64_t parts_of_a_head(const Attention *a, int threads) {
    int64_t parts = 1;
    while (a->heads * parts % threads != 0 && a->heads * parts < (int64_t)TASKS_TO_BALANCE * threads) {
        parts++;
    }
    return min_i64(parts, ceil_div(a->queries, a->block));
}

void prepare_attention(Arena *arena, Launch *launch) {
    const Step *step = launch->step;
    const Attention *a = step->attention;
    const int threads = cpu_of(launch)->threads;
    AttentionPlan *plan = NEW(arena, AttentionPlan);
    place_buffers(arena, step, plan);
    plan->threads = NEW_ARRAY(arena, AttentionThread, threads);
    for (int thread = 0; thread < threads; thread++) {
        plan->threads[thread] = new_thread(arena, launch);
    }
    const int chunks = chunk_count(a);
    for (int64_t i = plan->threads->filter ? 1 : chunks; i <= chunks; i++) {
        plan->launches[i] = prepare_inner_steps(arena, launch, plan, min_i64(i * chunk_keys(a), a->keys), a->block);
    }
    if (a->queries % a->block != 0) {
        plan->launches[0] = prepare_inner_steps(arena, launch, plan, a->keys, a->queries % a->block);
    }
    plan->parts = parts_of_a_head(a, threads);
    plan->sums = NEW_ARRAY(arena, int64_t, operand_count(step));
    launch->workspace_bytes = threads * plan->thread_bytes;
    for (int i = 0; i < operand_count(step); i++) {
        const int64_t bytes = is_summed_over_blocks(step, i) ? (plan->parts - 1) * a->heads * head_bytes(step, i) : 0;
        plan->sums[i] = claim_workspace(&launch->workspace_bytes, bytes);
    }
    launch->state = plan;
    launch->run = run_attention;
}
