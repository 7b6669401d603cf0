#include "runtime/plan.h"

#include "base/system.h"
#include "base/text.h"
#include "runtime/chunks.h"
#include "runtime/dump.h"
#include "runtime/host_scalars.h"

/* Each round of checkpointing lowers one peak of memory, and may double the number of steps. A gradient has one peak,
 * and higher derivatives have a few. */
enum { REMAT_ROUNDS = 3 };

/* Ties the time of a step in the latest run to the entry of the profile that it counts towards. */
typedef struct CostEntry {
    Cost *cost;
    const double *seconds;
} CostEntry;

struct Plan {
    Runtime *runtime;
    const Stage *stage;
    LoweredStage lowered;
    Launch *launches;
    Sequence *sequence;        /* On a remote device, this runs the launches. */
    HostScalars *host_scalars; /* This is NULL unless the host repeats some steps of a remote device. */
    double *seconds;           /* When profiling, this has the time of each launch. */
    VECTOR(CostEntry) cost_entries;
    int64_t room; /* A remote device has this many bytes left beside the constants. */
    MemoryLayout layout;
    int64_t workspace_bytes; /* The kernels' workspace follows the layout's arena. */
    const char *bound_scratch;
    const char *bound_block;
};

static Cost *attribute_cost(Arena *arena, Plan *plan, const Step *step, int repeats, const double *seconds) {
    Cost *cost = runtime_cost(plan->runtime, step->origin);
    for (int i = 0; i < step->output_count; i++) {
        cost->bytes += repeats * view_footprint(step->outputs[i]) * type_size(view_type(step->outputs[i]));
    }
    PUSH(arena, &plan->cost_entries, (CostEntry){cost, seconds});
    return cost;
}

static void attribute_costs(Arena *arena, Plan *plan) {
    const Steps *steps = &plan->lowered.lowering.steps;
    plan->seconds = NEW_ARRAY(arena, double, steps->count);
    for (int at = 0; at < steps->count; at++) {
        const Step *step = steps->items[at];
        if (step->kind != STEP_BATCH_TILES) {
            Cost *cost = attribute_cost(arena, plan, step, 1, &plan->seconds[at]);
            cost->runs_on_host |= plan->launches[at].runs_on_host;
            cost->lacks = cost->lacks ? cost->lacks : plan->launches[at].lacks;
            continue;
        }
        BatchTiles *tiles = step->tiles;
        tiles->seconds = NEW_ARRAY(arena, double, tiles->step_count);
        for (int i = 0; i < tiles->step_count; i++) {
            attribute_cost(arena, plan, tiles->steps[i], tiles->count, &tiles->seconds[i]);
        }
    }
}

static void prepare_launches(Plan *plan) {
    const Lowering *l = &plan->lowered.lowering;
    plan->launches = NEW_ARRAY(l->arena, Launch, l->steps.count);
    const Origin *outer = arena_context(l->arena)->origin;
    for (int at = 0; at < l->steps.count; at++) {
        set_origin(l->arena, l->steps.items[at]->origin);
        plan->launches[at] = device_prepare(plan->runtime->device, l->arena, l->steps.items[at]);
        plan->workspace_bytes = max_i64(plan->workspace_bytes, plan->launches[at].workspace_bytes);
    }
    set_origin(l->arena, outer);
}

/* Returns all the bytes that the runtime would hold while the plan runs with this layout. */
static int64_t needed_with(const Plan *plan, MemoryLayout layout) {
    const View block = {&(Buffer){.type = TYPE_UINT8}, .shape = &SHAPE(layout.block_bytes)};
    const int64_t scratch_bytes = layout.arena_bytes + plan->workspace_bytes;
    return layout.block_bytes
               ? runtime_bytes_with(plan->runtime, scratch_bytes, &block, 1)
               : runtime_bytes_with(plan->runtime, scratch_bytes, plan->lowered.outputs, plan->stage->outputs.count);
}

static int64_t needed_bytes(const Plan *plan) {
    return needed_with(plan, plan->layout);
}

static bool fits(const Plan *plan) {
    return needed_bytes(plan) <= min_i64(arena_context(plan->runtime->arena)->settings.memory_limit, plan->room);
}

static int64_t room_beside_constants(const Remote *remote, const Lowering *l) {
    int64_t room = remote ? remote->capacity : INT64_MAX;
    for (int id = 0; remote && room > 0 && id < l->buffers.count; id++) {
        room -= l->buffers.items[id]->kind == BUFFER_CONSTANT ? buffer_bytes(l->buffers.items[id]) : 0;
    }
    return room;
}

/* Whether the computation ends with this stage. */
static bool is_last_stage(const StageCall *call) {
    return !call->is_nested && call->stage == &call->staging->stages.items[call->staging->stages.count - 1];
}

/* Whether no other stage, loop or branch runs before or after this stage. */
static bool is_whole_computation(const StageCall *call) {
    return is_last_stage(call) && is_one_plan(call->staging);
}

/* Lets scratch buffers share a block with the results if that saves memory. A block lives as long as any result in it,
 * so this suits only the last stage, whose results are released together. */
static void choose_layout(Plan *plan, const StageCall *call) {
    enum { SMALLEST_GAIN = 32 }; /* Results below this fraction of the arena are not worth a try. */
    const Lowering *l = &plan->lowered.lowering;
    plan->layout = pipeline_assign_buffers(l, RESULTS_APART);
    double bytes = 0;
    for (int i = 0; i < call->stage->outputs.count; i++) {
        bytes += (double)buffer_bytes(plan->lowered.outputs[i].buffer);
    }
    if (is_last_stage(call) && call->runtime->home == ON_HOST && bytes < MAX_ELEMENTS &&
        SMALLEST_GAIN * bytes > (double)plan->layout.arena_bytes) {
        const MemoryLayout shared = pipeline_assign_buffers(l, RESULTS_SHARE_BLOCK);
        plan->layout = needed_with(plan, shared) < needed_bytes(plan) ? shared : plan->layout;
    }
}

/* Assigns the buffers and prepares the kernels. The plan lives in the arena of its steps. */
static Plan *lay_out(const StageCall *call, LoweredStage lowered) {
    const Lowering *l = &lowered.lowering;
    Plan *plan = NEW(l->arena, Plan);
    *plan = (Plan){call->runtime, call->stage, lowered};
    plan->room = room_beside_constants(call->runtime->device->remote, l);
    choose_layout(plan, call);
    for (int at = 0; at < l->steps.count; at++) {
        const Step *step = l->steps.items[at];
        plan->workspace_bytes =
            max_i64(plan->workspace_bytes, step->kind == STEP_BATCH_TILES ? step->tiles->scratch_bytes : 0);
    }
    /* A plan that does not fit is prepared too, since the need that the error reports includes the kernels' workspace.
     * But kernels must not see sizes that no memory could hold. */
    if (fits(plan) || needed_bytes(plan) <= system_memory()) {
        prepare_launches(plan);
    }
    return plan;
}

/* The search for a checkpointed plan that fits. The choices that it tries do not depend on the limit, so the need that
 * a failure reports is enough when it is given as the limit. */
typedef struct RematSearch {
    const StageCall *call;
    LoweredStage ungrouped;
    int64_t fewest_bytes;
    Segments best; /* This is the best choice of the latest round, if that beat all earlier rounds. */
} RematSearch;

/* Returns the first plan that fits, which is the one that rematerializes least, or NULL if none does. */
static Plan *search_round(Arena *arena, RematSearch *s) {
    Segments segments = s->best = NO_SEGMENTS;
    do {
        LoweredStage lowered = s->ungrouped;
        lowered.lowering = pipeline_checkpoint(arena_child(arena), &s->ungrouped.lowering, segments,
                                               runtime_pass_options(s->call->runtime));
        Plan *plan = lay_out(s->call, lowered);
        if (fits(plan)) {
            return plan;
        }
        if (needed_bytes(plan) < s->fewest_bytes) {
            s->fewest_bytes = needed_bytes(plan);
            s->best = segments;
        }
        arena_free(lowered.lowering.arena);
    } while (next_segments(&s->ungrouped.lowering, &segments));
    return NULL;
}

/* Finds a plan that fits by checkpointing, or fails. Each round starts from the best result of the round before, and
 * works on the peak that is then highest. */
static Plan *rematerializing_plan(Arena *arena, const StageCall *call, int64_t usual_bytes) {
    RematSearch s = {call, lower_stage(arena, call, FUSE_SPARINGLY), INT64_MAX};
    for (int round = 0; round < REMAT_ROUNDS; round++) {
        Plan *plan = search_round(arena, &s);
        if (plan) {
            return plan;
        }
        if (s.best.rematerialized == 0) {
            break;
        }
        s.ungrouped.lowering = pipeline_checkpoint_round(arena, &s.ungrouped.lowering, s.best);
    }
    const int64_t needed = min_i64(s.fewest_bytes, usual_bytes);
    const Remote *remote = call->runtime->device->remote;
    const int64_t room = room_beside_constants(remote, &s.ungrouped.lowering);
    if (remote && needed > room) {
        fail_as(arena, FAILURE_MEMORY_LIMIT, "the computation needs at least %s of memory, and %s has %s to spare",
                byte_size_text(arena, (double)(needed + remote->capacity - room)), remote->name,
                byte_size_text(arena, (double)remote->capacity));
    }
    fail_for_memory(arena, "the computation", needed, is_whole_computation(call));
}

Plan *plan_new(Arena *arena, const StageCall *call) {
    Runtime *runtime = call->runtime;
    LoweredStage lowered = lower_stage(arena_child(arena), call, FUSE_FREELY);
    pipeline_tile(&lowered.lowering, runtime_pass_options(runtime));
    Plan *plan = lay_out(call, lowered);
    if (!fits(plan)) {
        const int64_t bytes = needed_bytes(plan);
        arena_free(plan->lowered.lowering.arena);
        plan = rematerializing_plan(arena, call, bytes);
    }
    const Lowering *l = &plan->lowered.lowering;
    if (runtime->dump.on_plan) { /* This comes first, since a remote device is about to take the constants. */
        dump_plan(call, &plan->lowered, &plan->layout, plan->launches);
    }
    if (runtime->device->remote) {
        plan->host_scalars = is_whole_computation(call) ? NULL : host_scalars_new(runtime, call->stage, &plan->lowered);
        plan->sequence = runtime->device->remote->load(l->arena, runtime->device, plan->launches, l->steps.count);
    }
    if (runtime->is_profiling) {
        attribute_costs(arena, plan);
    }
    return plan;
}

static void bind_scratch(Plan *plan, char *block) {
    const Lowering *l = &plan->lowered.lowering;
    const MemoryLayout *layout = &plan->layout;
    char *scratch = plan->runtime->scratch;
    for (int id = 0; (plan->bound_scratch != scratch || plan->bound_block != block) && id < l->buffers.count; id++) {
        const int64_t offset = layout->offsets[id];
        if (l->buffers.items[id]->kind == BUFFER_SCRATCH) {
            l->buffers.items[id]->data =
                offset < layout->block_bytes ? block + offset : scratch + offset - layout->block_bytes;
        }
    }
    plan->bound_scratch = scratch;
    plan->bound_block = block;
}

static void bind_buffers(Plan *plan, RuntimeTensor *const *inputs, RuntimeTensor **outputs) {
    Runtime *runtime = plan->runtime;
    const LoweredStage *lowered = &plan->lowered;
    const MemoryLayout *layout = &plan->layout;
    runtime_reserve(runtime, layout->arena_bytes + plan->workspace_bytes);
    for (int i = 0; i < plan->stage->inputs.count; i++) {
        if (lowered->inputs[i]) {
            lowered->inputs[i]->data = runtime_tensor_on(runtime, runtime->home, inputs[i])->tensor.data;
            lowered->inputs[i]->version = inputs[i]->version;
        }
    }
    RuntimeTensor *block =
        layout->block_bytes ? runtime_tensor_new(runtime, ON_HOST, TYPE_UINT8, &SHAPE(layout->block_bytes)) : NULL;
    bind_scratch(plan, block ? block->tensor.data : NULL);
    for (int i = 0; i < plan->stage->outputs.count; i++) {
        const View y = lowered->outputs[i];
        if (lowered->forwarded[i].shape) {
            outputs[i] =
                runtime_tensor_reshaped(runtime, inputs[lowered->forwarded[i].input], lowered->forwarded[i].shape);
            continue;
        }
        const DType type = plan->stage->outputs.items[i]->type;
        outputs[i] = block ? runtime_tensor_within(
                                 runtime, block,
                                 &(Tensor){type, *y.shape, (char *)block->tensor.data + layout->offsets[y.buffer->id]})
                           : runtime_tensor_new(runtime, runtime->home, type, y.shape);
        y.buffer->data = outputs[i]->tensor.data;
    }
    runtime_tensor_release(runtime, block);
}

static void run_launches(const Plan *plan, char *workspace) {
    Context *context = arena_context(plan->runtime->arena);
    const Origin *outer = context->origin;
    for (int at = 0; at < plan->lowered.lowering.steps.count; at++) {
        const Launch *launch = &plan->launches[at];
        const double start = plan->seconds ? system_seconds() : 0;
        context->origin = launch->step->origin;
        launch->run(launch, workspace);
        if (plan->seconds) {
            plan->seconds[at] = system_seconds() - start;
        }
    }
    context->origin = outer;
}

void plan_run(Plan *plan, RuntimeTensor *const *inputs, RuntimeTensor **outputs) {
    bind_buffers(plan, inputs, outputs);
    char *workspace = plan->runtime->scratch + plan->layout.arena_bytes;
    if (plan->sequence) {
        plan->runtime->device->remote->run(plan->sequence, workspace, plan->seconds);
    } else {
        run_launches(plan, workspace);
    }
    if (plan->host_scalars) {
        host_scalars_run(plan->host_scalars, inputs, outputs);
    }
    for (int i = 0; i < plan->cost_entries.count; i++) {
        plan->cost_entries.items[i].cost->seconds += *plan->cost_entries.items[i].seconds;
    }
}
