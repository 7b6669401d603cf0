#include "runtime/row_kernels.h"

#include "base/system.h"
#include "step/lowering.h"

/* The cache is emptied after this many kernels, which bounds its memory while sizes keep changing. */
enum { KERNELS_KEPT = 256 };

enum { TABLE, CONTENTS, IDS, OPERANDS };

/* What a kernel is prepared for. It is hashed as bytes, so it must have no padding. */
typedef struct RowWork {
    int64_t kind; /* This is STEP_GATHER, STEP_PATCH, or STEP_MAP for a cast of the contents into the table. */
    int64_t combiner;
    int64_t types[OPERANDS];
    int64_t counts[OPERANDS];
} RowWork;

typedef struct RowKernel {
    RowWork work;
    Lowering lowering;
    Buffer *operands[OPERANDS];
    Launch *launches;
    Sequence *sequence;
    int64_t workspace_bytes; /* The scratch buffers follow the workspace. */
    int64_t scratch_bytes;
} RowKernel;

struct RowKernels {
    Arena *arena;
    HashMap by_work;
};

static void lower_work(RowKernel *k) {
    Lowering *l = &k->lowering;
    const RowWork *work = &k->work;
    View x[OPERANDS];
    for (int i = 0; i < OPERANDS; i++) {
        x[i] = lower_buffer(l, BUFFER_INPUT, (DType)work->types[i], CLONE(l->arena, Shape, &SHAPE(work->counts[i])));
        k->operands[i] = x[i].buffer;
    }
    if (work->kind == STEP_MAP) {
        lower_copy(l, x[TABLE], lower_cast(l, x[CONTENTS], view_type(x[TABLE])));
        return;
    }
    const int64_t count = work->counts[IDS];
    const int64_t inner = work->counts[CONTENTS] / count;
    const int64_t rows = work->counts[TABLE] / inner;
    const bool gathers = work->kind == STEP_GATHER;
    const View table = lower_reshape(l, x[TABLE], gathers ? SHAPE(1, 1, rows, inner) : SHAPE(rows, inner));
    const View contents = lower_reshape(l, lower_cast(l, x[CONTENTS], view_type(table)),
                                        gathers ? SHAPE(1, 1, count, inner) : SHAPE(count, inner));
    const View ids = lower_reshape(l, lower_cast(l, x[IDS], TYPE_INT64), gathers ? SHAPE(1, count) : SHAPE(count));
    const View inputs[] = {gathers ? table : contents, ids};
    const Step step = {(StepKind)work->kind,
                       LENGTH(inputs),
                       1,
                       .inputs = CLONE_ARRAY(l->arena, View, inputs, LENGTH(inputs)),
                       .outputs = CLONE(l->arena, View, gathers ? &contents : &table),
                       .combiner = (Reduction)work->combiner};
    PUSH(l->arena, &l->steps, CLONE(l->arena, Step, &step));
}

/* Returns how many bytes the scratch buffers take, and binds them to `scratch` unless that is NULL. */
static int64_t place_scratch(const Lowering *l, char *scratch) {
    int64_t bytes = 0;
    for (int id = 0; id < l->buffers.count; id++) {
        Buffer *buffer = l->buffers.items[id];
        if (buffer->kind == BUFFER_SCRATCH) {
            buffer->data = scratch ? scratch + bytes : NULL;
            bytes += round_up(buffer_bytes(buffer), CACHE_LINE);
        }
    }
    return bytes;
}

static RowKernel *prepare(Arena *arena, Device *device, const RowWork *work) {
    RowKernel *k = CLONE(arena, RowKernel, (&(RowKernel){*work, {.arena = arena, .limits = device->limits}}));
    lower_work(k);
    const Steps *steps = &k->lowering.steps;
    k->launches = NEW_ARRAY(arena, Launch, steps->count);
    for (int at = 0; at < steps->count; at++) {
        k->launches[at] = device_prepare(device, arena, steps->items[at]);
        k->workspace_bytes = max_i64(k->workspace_bytes, round_up(k->launches[at].workspace_bytes, CACHE_LINE));
    }
    k->scratch_bytes = k->workspace_bytes + place_scratch(&k->lowering, NULL);
    k->sequence = device->remote ? device->remote->load(arena, device, k->launches, steps->count) : NULL;
    return k;
}

static const RowKernel *kernel_for(Runtime *runtime, const RowWork *work) {
    struct RowKernels *cache = runtime->row_kernels;
    RowKernel *k = cache ? hash_map_find(&cache->by_work, work, sizeof *work) : NULL;
    if (k) {
        return k;
    }
    if (!cache || cache->by_work.count == KERNELS_KEPT) {
        Arena *fresh = arena_child(runtime->arena);
        runtime->row_kernels = CLONE(fresh, struct RowKernels, &(struct RowKernels){fresh});
        arena_free(cache ? cache->arena : NULL);
        cache = runtime->row_kernels;
    }
    k = prepare(cache->arena, runtime->device, work);
    hash_map_store(cache->arena, &cache->by_work, &k->work, sizeof *work, k);
    return k;
}

static void run(Runtime *runtime, StepKind kind, Reduction combiner, RuntimeTensor *table, RowSet rows) {
    RuntimeTensor *const operands[OPERANDS] = {table, rows.contents, rows.ids ? rows.ids : rows.contents};
    RowWork work = {kind, combiner};
    for (int i = 0; i < OPERANDS; i++) {
        work.types[i] = operands[i]->tensor.type;
        work.counts[i] = tensor_count(&operands[i]->tensor);
    }
    const RowKernel *k = kernel_for(runtime, &work);
    for (int i = 0; i < OPERANDS; i++) {
        k->operands[i]->data = runtime_tensor_on(runtime, runtime->home, operands[i])->tensor.data;
    }
    runtime_reserve(runtime, k->scratch_bytes);
    place_scratch(&k->lowering, runtime->scratch + k->workspace_bytes);
    for (int at = 0; at < k->lowering.steps.count; at++) {
        k->lowering.steps.items[at]->origin = arena_context(runtime->arena)->origin; /* Nodes share the kernel. */
        if (!k->sequence) {
            k->launches[at].run(&k->launches[at], runtime->scratch);
        }
    }
    if (k->sequence) {
        runtime->device->remote->run(k->sequence, runtime->scratch, NULL);
    }
}

void rows_gather(Runtime *runtime, RuntimeTensor *table, RowSet rows) {
    run(runtime, STEP_GATHER, REDUCE_NONE, table, rows);
}

void rows_patch(Runtime *runtime, RuntimeTensor *table, RowSet rows, Reduction combiner) {
    run(runtime, STEP_PATCH, combiner, table, rows);
}

void rows_cast(Runtime *runtime, RuntimeTensor *to, RuntimeTensor *from) {
    run(runtime, STEP_MAP, REDUCE_NONE, to, (RowSet){.contents = from});
}
