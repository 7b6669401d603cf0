#include "check/evaluator.h"

#include "base/text.h"

/* A check takes turns among a few programs. More than that are each used once, and only hold memory. */
enum { PROGRAMS_KEPT = 12 };

typedef struct ProgramCache {
    Arena *owner;
    Arena *arena;
    Table programs; /* by their inputs and outputs */
    int node_count; /* of the graph when they were made */
} ProgramCache;

Rig rig_copy(const Rig *rig, Arena *arena) {
    Rig copy = {rig->graph, rig->runtime, .programs = rig->programs};
    for (int i = 0; i < rig->inputs.count; i++) {
        PUSH(arena, &copy.inputs, rig->inputs.items[i]);
        PUSH(arena, &copy.values, rig->values.items[i]);
    }
    return copy;
}

Rig rig_caching(const Rig *rig, Arena *arena) {
    Rig copy = rig_copy(rig, arena);
    copy.programs = CLONE(arena, ProgramCache, (&(ProgramCache){arena}));
    return copy;
}

/* Searches from `start` on and around, since callers mostly name inputs in their order. -1 if it is none. */
static int input_position(const Rig *rig, Value value, int start) {
    for (int i = 0; i < rig->inputs.count; i++) {
        const int position = (start + i) % rig->inputs.count;
        if (rig->inputs.items[position] == value) {
            return position;
        }
    }
    return -1;
}

Rig rig_with(const Rig *rig, Arena *arena, Values inputs, const Tensor *const *tensors) {
    Rig changed = rig_copy(rig, arena);
    for (int i = 0, position = -1; i < inputs.count; i++) {
        position = input_position(&changed, inputs.items[i], position + 1);
        if (position < 0) {
            PUSH(arena, &changed.inputs, inputs.items[i]);
            PUSH(arena, &changed.values, tensors[i]);
        } else {
            changed.values.items[position] = tensors[i];
        }
    }
    return changed;
}

Rig rig_cut_at(const Rig *rig, Arena *arena, Values cuts) {
    return rig_with(rig, arena, cuts, rig_compute(rig, arena, cuts));
}

const Tensor *rig_input(const Rig *rig, Value value) {
    const int position = input_position(rig, value, 0);
    return position < 0 ? NULL : rig->values.items[position];
}

static Program *cached_program(const Rig *rig, Arena *scratch, Values outputs) {
    ProgramCache *cache = rig->programs;
    Text key = {.arena = scratch};
    text_append(&key, &rig->inputs.count, sizeof rig->inputs.count);
    text_append(&key, rig->inputs.items, rig->inputs.count * sizeof(Value));
    text_append(&key, outputs.items, outputs.count * sizeof(Value));
    /* Differentiating a loop gives it more outputs, for which an older program has no room. */
    const bool is_stale = cache->node_count != rig->graph->nodes.count;
    Program *program = is_stale ? NULL : table_find(&cache->programs, key.data, key.size);
    if (program) {
        return program;
    }
    if (is_stale || cache->programs.count == PROGRAMS_KEPT) {
        Arena *fresh = arena_child(cache->owner);
        arena_free(cache->arena);
        *cache = (ProgramCache){cache->owner, fresh, .node_count = rig->graph->nodes.count};
    }
    program = program_new(cache->arena, rig->runtime, rig->graph, &rig->inputs, &outputs);
    table_store(cache->arena, &cache->programs, arena_copy(cache->arena, key.data, key.size), key.size, program);
    return program;
}

typedef struct ProgramRun {
    const Rig *rig;
    Arena *scratch;
    Values outputs;
    Program *program;
    const Tensor *const *results;
} ProgramRun;

static void run_program(void *argument) {
    ProgramRun *run = argument;
    const Rig *rig = run->rig;
    run->program = rig->programs ? cached_program(rig, run->scratch, run->outputs)
                                 : program_new(run->scratch, rig->runtime, rig->graph, &rig->inputs, &run->outputs);
    run->results = program_run(run->program, rig->values.items);
}

const Tensor **rig_try(const Rig *rig, Arena *arena, Values outputs, Holds *holds) {
    Context *context = arena_context(arena);
    const uint64_t trip = context->trip;
    ProgramRun run = {rig, arena_child(arena), outputs};
    rig->runtime->holds = holds;
    const bool has_run = attempt(context, run_program, &run);
    rig->runtime->holds = NULL;
    context->trip = trip;
    const Tensor **copies = has_run ? NEW_ARRAY(arena, const Tensor *, outputs.count) : NULL;
    for (int i = 0; has_run && i < outputs.count; i++) {
        copies[i] = tensor_copy(arena, run.results[i]);
    }
    if (run.program) {
        program_release_results(run.program);
    }
    arena_free(run.scratch);
    if (!has_run && context->failure != FAILURE_OF_WORK) {
        pass_failure_on(context);
    }
    return copies;
}

const Tensor **rig_compute(const Rig *rig, Arena *arena, Values outputs) {
    const Tensor **values = rig_try(rig, arena, outputs, NULL);
    if (!values) {
        pass_failure_on(arena_context(arena));
    }
    return values;
}

const Tensor *rig_compute_one(const Rig *rig, Arena *arena, Value output) {
    return *rig_compute(rig, arena, value_span(&output, 1));
}
