#include "singular/probe.h"

#include <math.h>

typedef struct Instance {
    Variant variant;
    Program *programs[2]; /* This is indexed by `only_counts`. */
} Instance;

static Instance *instance_for(Prober *p, VariantChanges changes) {
    Instance **instance = &p->instances[changes.moves][changes.zero_wins][changes.freezing];
    if (!*instance) {
        const Instance built = {variant_new(p->arena, p->singularities, p->inputs, changes)};
        *instance = CLONE(p->arena, Instance, &built);
    }
    return *instance;
}

int frozen_decisions(Prober *prober, VariantChanges changes) {
    return instance_for(prober, changes)->variant.frozen_count;
}

static int tensors_read(const Prober *p, const Probe *probe) {
    return probe->only_counts ? 0 : p->derivatives.count + (probe->changes.moves ? p->witnesses.count : 0);
}

static Program *program_for(Prober *p, const Probe *probe) {
    Instance *instance = instance_for(p, probe->changes);
    const Variant *variant = &instance->variant;
    Program **program = &instance->programs[probe->only_counts];
    if (!*program) {
        Values outputs = {0};
        for (int i = 0; i < p->sites.count; i++) {
            PUSH(p->arena, &outputs, variant->copies[p->sites.items[i].count->id]);
        }
        for (int i = 0; i < tensors_read(p, probe); i++) {
            Value value =
                i < p->derivatives.count ? p->derivatives.items[i] : p->witnesses.items[i - p->derivatives.count];
            PUSH(p->arena, &outputs, variant->copies[value->id]);
        }
        *program = program_new(p->arena, p->runtime, variant->graph, &variant->inputs, &outputs);
    }
    return *program;
}

typedef struct ProbeRun {
    Program *program;
    const Tensor *const *inputs;
    const Tensor *const *results;
} ProbeRun;

static void run_program(void *argument) {
    ProbeRun *run = argument;
    run->results = program_run(run->program, run->inputs);
}

static Reading reading_of(const Prober *p, Arena *arena, const Probe *probe, const Tensor *const *results) {
    int64_t *counts = NEW_ARRAY(arena, int64_t, p->sites.count + 1);
    const Tensor **tensors = NEW_ARRAY(arena, const Tensor *, tensors_read(p, probe));
    for (int i = 0; i < p->sites.count; i++) {
        counts[i] = tensor_integer(results[i], 0);
    }
    for (int i = 0; i < tensors_read(p, probe); i++) {
        tensors[i] = tensor_copy(arena, results[p->sites.count + i]);
    }
    return (Reading){counts, tensors};
}

Reading probe_run(Prober *prober, Arena *arena, Probe probe) {
    Context *context = arena_context(arena);
    const int count = prober->inputs.count;
    const Tensor **inputs = NEW_ARRAY(arena, const Tensor *, count + 2);
    const Tensor step = {TYPE_FLOAT64, SCALAR_SHAPE, &probe.step};
    const Tensor line = {TYPE_INT32, SCALAR_SHAPE, &probe.line};
    for (int i = 0; i < count; i++) {
        inputs[i] = probe.inputs[i];
    }
    inputs[count] = &step;
    inputs[count + 1] = &line;
    ProbeRun run = {program_for(prober, &probe), inputs};
    const uint64_t iteration = context->iteration;
    Holds *const holds = prober->runtime->holds;
    prober->runtime->holds = probe.holds;
    probe.holds->is_recording = probe.step == 0;
    const bool has_run = attempt(context, run_program, &run);
    prober->runtime->holds = holds;
    context->iteration = iteration;
    const Reading reading = has_run ? reading_of(prober, arena, &probe, run.results) : (Reading){0};
    program_release_results(run.program);
    if (!has_run && (probe.step == 0 || context->failure != FAILURE_OF_WORK)) {
        pass_failure_on(context);
    }
    return reading;
}

int64_t real_count(const Tensor *tensor) {
    return tensor_count(tensor) * (type_in(tensor->type, COMPLEXES) ? 2 : 1);
}

double real_at(const Tensor *tensor, int64_t index) {
    switch (tensor->type) {
    case TYPE_FLOAT32:
    case TYPE_COMPLEX64:
        return ((const float *)tensor->data)[index];
    case TYPE_FLOAT64:
    case TYPE_COMPLEX128:
        return ((const double *)tensor->data)[index];
    default:
        return tensor_real(tensor, index);
    }
}

void set_real(Tensor *tensor, int64_t index, double number) {
    const DType type = type_real_part(tensor->type);
    if (type == TYPE_FLOAT32) {
        ((float *)tensor->data)[index] = (float)number;
    } else if (type == TYPE_FLOAT64) {
        ((double *)tensor->data)[index] = number;
    } else if (!tensor_set(tensor, index, (Number){number, 0})) {
        tensor_set(tensor, index, (Number){copysign(INFINITY, number), 0});
    }
}
