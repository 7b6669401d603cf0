#include "check/rig.h"

struct Probe {
    Rig rig;
    Program *program;
    int moved; /* its position among the inputs */
    int output_count;
    const Tensor *const *results;
};

static const Tensor **take_results(Arena *arena, Program *program, const Tensor *const *results, int count) {
    const Tensor **copies = NEW_ARRAY(arena, const Tensor *, count);
    for (int i = 0; i < count; i++) {
        copies[i] = tensor_copy(arena, results[i]);
    }
    program_release_results(program);
    return copies;
}

const Tensor **rig_compute(const Rig *rig, Arena *arena, Values outputs) {
    Arena *scratch = arena_child(arena);
    Program *program = program_new(scratch, rig->runtime, rig->graph, &rig->inputs, &outputs);
    const Tensor **values = take_results(arena, program, program_run(program, rig->values.items), outputs.count);
    arena_free(scratch);
    return values;
}

const Tensor *rig_compute_one(const Rig *rig, Arena *arena, Value output) {
    return *rig_compute(rig, arena, value_span(&output, 1));
}

Rig rig_copy(const Rig *rig, Arena *arena) {
    Rig copy = {rig->graph, rig->runtime};
    for (int i = 0; i < rig->inputs.count; i++) {
        PUSH(arena, &copy.inputs, rig->inputs.items[i]);
        PUSH(arena, &copy.values, rig->values.items[i]);
    }
    return copy;
}

/* Returns the input's position. */
static int ensure_input(Rig *rig, Arena *arena, Value input, const Tensor *value) {
    for (int i = 0; i < rig->inputs.count; i++) {
        if (rig->inputs.items[i] == input) {
            return i;
        }
    }
    PUSH(arena, &rig->inputs, input);
    PUSH(arena, &rig->values, value);
    return rig->inputs.count - 1;
}

Rig rig_cut_at(const Rig *rig, Arena *arena, Values cuts) {
    const Tensor **values = rig_compute(rig, arena, cuts);
    Rig cut = rig_copy(rig, arena);
    for (int i = 0; i < cuts.count; i++) {
        ensure_input(&cut, arena, cuts.items[i], values[i]);
    }
    return cut;
}

Probe *probe_new(const Rig *rig, Arena *arena, Value moved, Values outputs) {
    Probe *probe = CLONE(arena, Probe, (&(Probe){rig_copy(rig, arena), .output_count = outputs.count}));
    probe->moved = ensure_input(&probe->rig, arena, moved, NULL);
    probe->program = program_new(arena, rig->runtime, rig->graph, &probe->rig.inputs, &outputs);
    return probe;
}

static void run_probe(void *argument) {
    Probe *probe = argument;
    probe->results = program_run(probe->program, probe->rig.values.items);
}

const Tensor **probe_at(Probe *probe, Arena *arena, const Tensor *place, Holds *holds) {
    Context *context = arena_context(arena);
    const uint64_t trip = context->trip;
    probe->rig.values.items[probe->moved] = place;
    probe->rig.runtime->holds = holds;
    const bool has_run = attempt(context, run_probe, probe);
    probe->rig.runtime->holds = NULL;
    context->trip = trip;
    if (!has_run && lacked_memory(context)) {
        pass_failure_on(context);
    }
    return has_run ? take_results(arena, probe->program, probe->results, probe->output_count) : NULL;
}
