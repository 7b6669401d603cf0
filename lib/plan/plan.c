#include "plan/plan.h"

#include "base/system.h"
#include "plan/passes.h"

struct Plan {
    Runtime *runtime;
    const Stage *stage;
    LoweredStage lowered;
    Launch *launches;
    Cost **costs; /* for each launch, when profiling */
    int64_t *offsets;
    int64_t buffer_bytes; /* the kernels' workspace follows these */
    int64_t workspace_bytes;
    const char *bound_scratch;
};

static void attribute_costs(Arena *arena, Plan *plan) {
    const Steps *steps = &plan->lowered.lowering.steps;
    plan->costs = NEW_ARRAY(arena, Cost *, steps->count);
    for (int at = 0; at < steps->count; at++) {
        const Step *step = steps->items[at];
        plan->costs[at] = runtime_cost(plan->runtime, step->origin);
        for (int i = 0; i < step->output_count; i++) {
            plan->costs[at]->bytes += view_footprint(step->outputs[i]) * type_size(view_type(step->outputs[i]));
        }
    }
}

Plan *plan_new(Arena *arena, Runtime *runtime, const Stage *stage, LoweredStage lowered) {
    Plan *plan = NEW(arena, Plan);
    *plan = (Plan){.runtime = runtime, .stage = stage, .lowered = lowered};
    Lowering *l = &plan->lowered.lowering;
    prune_steps(l);
    if (runtime->style == PLAN_TUNED) {
        inline_maps(l);
        group_maps(l);
    }
    plan->offsets = NEW_ARRAY(arena, int64_t, l->buffers.count);
    plan->buffer_bytes = place_buffers(l, plan->offsets);
    require_memory(arena, "the computation", plan->buffer_bytes);
    plan->launches = NEW_ARRAY(arena, Launch, l->steps.count);
    const Origin *outer = arena_context(arena)->origin;
    for (int at = 0; at < l->steps.count; at++) {
        blame(arena, l->steps.items[at]->origin);
        plan->launches[at] = device_prepare(runtime->device, arena, l->steps.items[at]);
        plan->workspace_bytes = most(plan->workspace_bytes, plan->launches[at].workspace_bytes);
    }
    blame(arena, outer);
    if (runtime->is_profiling) {
        attribute_costs(arena, plan);
    }
    return plan;
}

static void bind_buffers(Plan *plan, Datum *const *inputs, Datum **outputs) {
    Runtime *runtime = plan->runtime;
    const LoweredStage *lowered = &plan->lowered;
    runtime_reserve(runtime, plan->buffer_bytes + plan->workspace_bytes);
    for (int id = 0; plan->bound_scratch != runtime->scratch && id < lowered->lowering.buffers.count; id++) {
        Buffer *buffer = lowered->lowering.buffers.items[id];
        if (buffer->kind == BUFFER_SCRATCH) {
            buffer->data = runtime->scratch + most(plan->offsets[id], 0);
        }
    }
    plan->bound_scratch = runtime->scratch;
    for (int i = 0; i < plan->stage->inputs.count; i++) {
        if (lowered->inputs[i]) {
            lowered->inputs[i]->data = inputs[i]->tensor.data;
        }
    }
    for (int i = 0; i < plan->stage->outputs.count; i++) {
        outputs[i] = datum_new(runtime, view_type(lowered->outputs[i]), lowered->outputs[i].shape);
        lowered->outputs[i].buffer->data = outputs[i]->tensor.data;
    }
}

void plan_run(Plan *plan, Datum *const *inputs, Datum **outputs) {
    bind_buffers(plan, inputs, outputs);
    Context *context = arena_context(plan->runtime->arena);
    const Origin *outer = context->origin;
    char *workspace = plan->runtime->scratch + plan->buffer_bytes;
    for (int at = 0; at < plan->lowered.lowering.steps.count; at++) {
        const Launch *launch = &plan->launches[at];
        const double start = plan->costs ? system_seconds() : 0;
        context->origin = launch->step->origin;
        launch->run(launch, workspace);
        if (plan->costs) {
            plan->costs[at]->seconds += system_seconds() - start;
        }
    }
    context->origin = outer;
}
