#include "check/evaluator.h"

#include "base/text.h"
#include "singular/safeguard.h"

/* A check takes turns among a few programs. More than that are each used once, and only hold memory. */
enum { PROGRAMS_KEPT = 12 };

typedef struct ProgramCache {
    Arena *owner;
    Arena *arena;
    HashMap programs; /* A program's key is its inputs and outputs. */
    int node_count;   /* The graph had this many nodes when they were made. */
} ProgramCache;

Evaluator evaluator_copy(const Evaluator *evaluator, Arena *arena) {
    Evaluator copy = {evaluator->graph, evaluator->runtime, .programs = evaluator->programs};
    for (int i = 0; i < evaluator->inputs.count; i++) {
        PUSH(arena, &copy.inputs, evaluator->inputs.items[i]);
        PUSH(arena, &copy.values, evaluator->values.items[i]);
    }
    return copy;
}

Evaluator evaluator_caching(const Evaluator *evaluator, Arena *arena) {
    Evaluator copy = evaluator_copy(evaluator, arena);
    copy.programs = CLONE(arena, ProgramCache, (&(ProgramCache){arena}));
    return copy;
}

/* Searches from `start` on and around, since callers mostly name inputs in their order. -1 if it is none. */
static int input_position(const Evaluator *evaluator, Value value, int start) {
    for (int i = 0; i < evaluator->inputs.count; i++) {
        const int position = (start + i) % evaluator->inputs.count;
        if (evaluator->inputs.items[position] == value) {
            return position;
        }
    }
    return -1;
}

Evaluator evaluator_with(const Evaluator *evaluator, Arena *arena, Values inputs, const Tensor *const *tensors) {
    Evaluator changed = evaluator_copy(evaluator, arena);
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

Evaluator evaluator_cut_at(const Evaluator *evaluator, Arena *arena, Values cuts) {
    return evaluator_with(evaluator, arena, cuts, evaluator_compute(evaluator, arena, cuts));
}

const Tensor *evaluator_input(const Evaluator *evaluator, Value value) {
    const int position = input_position(evaluator, value, 0);
    return position < 0 ? NULL : evaluator->values.items[position];
}

typedef struct GuardedProgram {
    Program *program;
    Safeguard *safeguard;
} GuardedProgram;

static GuardedProgram *guarded_program_new(Arena *arena, const Evaluator *evaluator, Values outputs) {
    outputs = (Values){CLONE_ARRAY(arena, Value, outputs.items, outputs.count), outputs.count, outputs.count};
    Safeguard *safeguard =
        safeguard_new(arena, evaluator->runtime, evaluator->singularities, &evaluator->inputs, &outputs);
    Program *program = program_new(arena, evaluator->runtime, evaluator->graph, &evaluator->inputs, &outputs);
    return CLONE(arena, GuardedProgram, (&(GuardedProgram){program, safeguard}));
}

static GuardedProgram *cached_program(const Evaluator *evaluator, Arena *scratch, Values outputs) {
    ProgramCache *cache = evaluator->programs;
    Text key = {.arena = scratch};
    text_append(&key, &evaluator->singularities, sizeof(const Singularities *));
    text_append(&key, &evaluator->inputs.count, sizeof evaluator->inputs.count);
    text_append(&key, evaluator->inputs.items, evaluator->inputs.count * sizeof(Value));
    text_append(&key, outputs.items, outputs.count * sizeof(Value));
    /* Differentiating a loop gives it more outputs, for which an older program has no room. */
    const bool is_stale = cache->node_count != evaluator->graph->nodes.count;
    GuardedProgram *program = is_stale ? NULL : hash_map_find(&cache->programs, key.data, key.size);
    if (program) {
        return program;
    }
    if (is_stale || cache->programs.count == PROGRAMS_KEPT) {
        Arena *fresh = arena_child(cache->owner);
        arena_free(cache->arena);
        *cache = (ProgramCache){cache->owner, fresh};
    }
    program = guarded_program_new(cache->arena, evaluator, outputs);
    cache->node_count = evaluator->graph->nodes.count; /* A safeguard adds nodes, but changes none. */
    hash_map_store(cache->arena, &cache->programs, arena_copy(cache->arena, key.data, key.size), key.size, program);
    return program;
}

typedef struct ProgramRun {
    const Evaluator *evaluator;
    Arena *scratch;
    Values outputs;
    Program *program;
    const Tensor *const *results;
} ProgramRun;

static void run_program(void *argument) {
    ProgramRun *run = argument;
    const Evaluator *evaluator = run->evaluator;
    const GuardedProgram *guarded = evaluator->programs ? cached_program(evaluator, run->scratch, run->outputs)
                                                        : guarded_program_new(run->scratch, evaluator, run->outputs);
    const Tensor *const *inputs = evaluator->values.items;
    run->program = guarded->program;
    run->results = safeguard_review(guarded->safeguard, inputs, program_run(run->program, inputs));
    if (evaluator->limit_error) {
        *evaluator->limit_error = safeguard_error(guarded->safeguard);
    }
}

const Tensor **evaluator_try(const Evaluator *evaluator, Arena *arena, Values outputs, Holds *holds) {
    Context *context = arena_context(arena);
    const uint64_t iteration = context->iteration;
    ProgramRun run = {evaluator, arena_child(arena), outputs};
    evaluator->runtime->holds = holds;
    const bool has_run = attempt(context, run_program, &run);
    evaluator->runtime->holds = NULL;
    context->iteration = iteration;
    const Tensor **copies = has_run ? NEW_ARRAY(arena, const Tensor *, outputs.count) : NULL;
    for (int i = 0; has_run && i < outputs.count; i++) {
        if (tensor_bytes(run.results[i]) >= HUGE_TENSOR_BYTES) {
            runtime_release_scratch(evaluator->runtime);
        }
        copies[i] = tensor_copy(arena, run.results[i]);
    }
    if (run.program) {
        program_release_results(run.program);
        runtime_trim(evaluator->runtime);
    }
    arena_free(run.scratch);
    if (!has_run && context->failure != FAILURE_OF_WORK) {
        pass_failure_on(context);
    }
    return copies;
}

const Tensor **evaluator_compute(const Evaluator *evaluator, Arena *arena, Values outputs) {
    const Tensor **values = evaluator_try(evaluator, arena, outputs, NULL);
    if (!values) {
        pass_failure_on(arena_context(arena));
    }
    return values;
}

const Tensor *evaluator_compute_one(const Evaluator *evaluator, Arena *arena, Value output) {
    return *evaluator_compute(evaluator, arena, value_span(&output, 1));
}
