#include "plan/plan.h"

#include "base/system.h"
#include "plan/pieces.h"

/* A gradient has one peak of memory, and higher orders a few. Each round may double the steps. */
enum { RECOMPUTE_ROUNDS = 3 };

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

static void prepare_launches(Plan *plan) {
    const Lowering *l = &plan->lowered.lowering;
    plan->launches = NEW_ARRAY(l->arena, Launch, l->steps.count);
    const Origin *outer = arena_context(l->arena)->origin;
    for (int at = 0; at < l->steps.count; at++) {
        blame(l->arena, l->steps.items[at]->origin);
        plan->launches[at] = device_prepare(plan->runtime->device, l->arena, l->steps.items[at]);
        plan->workspace_bytes = most(plan->workspace_bytes, plan->launches[at].workspace_bytes);
    }
    blame(l->arena, outer);
}

/* All that the runtime would hold during a run. */
static int64_t needed_bytes(const Plan *plan) {
    return runtime_bytes_with(plan->runtime, plan->buffer_bytes + plan->workspace_bytes, plan->lowered.outputs,
                              plan->stage->outputs.count);
}

static bool fits(const Plan *plan) {
    return needed_bytes(plan) <= arena_context(plan->runtime->arena)->settings.memory_limit;
}

/* The plan lives in the arena of its steps. */
static Plan *lay_out(Runtime *runtime, const Stage *stage, LoweredStage lowered) {
    const Lowering *l = &lowered.lowering;
    Plan *plan = NEW(l->arena, Plan);
    *plan = (Plan){runtime, stage, lowered, .offsets = NEW_ARRAY(l->arena, int64_t, l->buffers.count)};
    plan->buffer_bytes = place_buffers(l, plan->offsets);
    /* The kernels' workspace is part of what a refusal reports, but they must not see sizes that nothing could hold. */
    if (fits(plan) || needed_bytes(plan) <= system_memory()) {
        prepare_launches(plan);
    }
    return plan;
}

/* The search for a plan that fits. Its choices do not depend on the limit, so the need that it reports is enough. */
typedef struct Search {
    Runtime *runtime;
    const StageCall *call;
    LoweredStage ungrouped;
    int64_t fewest_bytes;
    Segments best; /* of the latest round, if that needed fewer bytes than all before it */
} Search;

/* The first plan that fits, which recomputes the least; NULL if there is none. */
static Plan *search_round(Arena *arena, Search *s) {
    Segments segments = s->best = NO_SEGMENTS;
    do {
        LoweredStage lowered = s->ungrouped;
        lowered.lowering = recompute_segments(arena_child(arena), &s->ungrouped.lowering, segments);
        if (s->call->style == PLAN_TUNED) {
            group_maps(&lowered.lowering, FUSE_SPARINGLY);
        }
        Plan *plan = lay_out(s->runtime, s->call->stage, lowered);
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

/* The function of a loop or a branch is planned in its node's name. */
static bool is_whole_computation(const Arena *arena, const StageCall *call) {
    const Staging *staging = call->staging;
    return !arena_context(arena)->origin && staging->stages.count == 2 && staging->stages.items[0].nodes.count == 0;
}

/* Each round starts from the best of the round before, and works on the peak that is then the highest. */
static Plan *recomputing_plan(Arena *arena, Runtime *runtime, const StageCall *call, int64_t usual_bytes) {
    Search s = {runtime, call, lower_stage(arena, call, FUSE_SPARINGLY), INT64_MAX};
    for (int round = 0; round < RECOMPUTE_ROUNDS; round++) {
        Plan *plan = search_round(arena, &s);
        if (plan) {
            return plan;
        }
        if (s.best.recomputed == 0) {
            break;
        }
        s.ungrouped.lowering = recompute_segments(arena, &s.ungrouped.lowering, s.best);
    }
    fail_for_memory(arena, "the computation", least(s.fewest_bytes, usual_bytes), is_whole_computation(arena, call));
}

Plan *plan_new(Arena *arena, Runtime *runtime, const StageCall *call) {
    Plan *plan = lay_out(runtime, call->stage, lower_stage(arena_child(arena), call, FUSE_FREELY));
    if (!fits(plan)) {
        const int64_t bytes = needed_bytes(plan);
        arena_free(plan->lowered.lowering.arena);
        plan = recomputing_plan(arena, runtime, call, bytes);
    }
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
            lowered->inputs[i]->stamp = inputs[i]->stamp;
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
