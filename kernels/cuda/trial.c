#include "kernels/cuda/trial.h"

#include "kernels/cuda/memory.h"
#include "kernels/cuda/sequence.h"

#include <float.h>
#include <math.h>

typedef struct TrialRun {
    Arena *arena;
    Gpu *gpu;
    const LibraryTrial *trial;
    bool agrees;
} TrialRun;

/* Runs work that gtape can do without. If a call fails in it, but the GPU goes on, it warns and returns false. */
static bool survives(Gpu *gpu, const char *name, void (*work)(void *argument), void *argument) {
    Arena *arena = gpu->device.arena;
    Context *context = arena_context(arena);
    gpu_wait(&gpu->device);
    if (attempt(context, work, argument)) {
        return true;
    }
    if (context->failure != FAILURE_OF_DEVICE) {
        pass_failure_on(context);
    }
    const char *cause = formatted(arena, "%s", context->message);
    gpu->is_broken = gpu->has_lost_work = false;
    gpu_wait(&gpu->device);
    warn(arena, "%s cannot be used, so gtape's own kernel serves instead: %s", name, cause);
    return false;
}

typedef struct LibraryStart {
    Gpu *gpu;
    void *(*start)(Gpu *gpu);
    void *state;
} LibraryStart;

static void start_library(void *argument) {
    LibraryStart *s = argument;
    s->state = s->start(s->gpu);
}

void *optional_library(Gpu *gpu, OptionalLibrary library, const char *name, void *(*start)(Gpu *gpu)) {
    if (!gpu->optional[library].was_sought) {
        LibraryStart s = {gpu, start};
        const Origin *outer = set_origin(gpu->device.arena, NULL);
        survives(gpu, name, start_library, &s);
        set_origin(gpu->device.arena, outer);
        gpu->optional[library] = (OptionalState){true, s.state};
    }
    return gpu->optional[library].state;
}

/* The user's memory limit is for their tensors, and must not refuse these. */
static Tensor small_tensor(Arena *arena, DType type, const Shape *shape) {
    return (Tensor){type, *shape, arena_array(arena, shape_count(shape), type_size(type))};
}

View trial_data(Lowering *l, DType type, Shape shape) {
    const Tensor zeros = small_tensor(l->arena, type, &shape);
    Tensor *tensor = CLONE(l->arena, Tensor, &zeros);
    for (int64_t i = 0; i < tensor_count(tensor); i++) {
        const double angle = (double)(i * i + l->buffers.count);
        tensor_set(tensor, i, (Number){sin(angle), type_in(type, COMPLEXES) ? cos(3 * angle) : 0});
    }
    return lower_constant(l, tensor);
}

/* The CPU computes on widened copies, since it lacks most products of 16-bit floats. */
static Tensor *expected_results(const TrialRun *run, const Step *step) {
    Lowering l = {.arena = run->arena};
    Step *copy = step_copy(run->arena, step);
    Tensor *results = NEW_ARRAY(run->arena, Tensor, step->output_count);
    for (int i = 0; i < step->input_count; i++) {
        const Buffer *given = step->inputs[i].buffer;
        Tensor wide = small_tensor(run->arena, type_widened(given->type), &SHAPE(given->count));
        for (int64_t at = 0; at < given->count; at++) {
            tensor_set(&wide, at, tensor_get(&(Tensor){given->type, wide.shape, given->data}, at));
        }
        copy->inputs[i].buffer = lower_constant(&l, &wide).buffer;
    }
    for (int i = 0; i < step->output_count; i++) {
        results[i] = small_tensor(run->arena, type_widened(view_type(step->outputs[i])), step->outputs[i].shape);
        copy->outputs[i].buffer = lower_constant(&l, &results[i]).buffer;
    }
    PUSH(run->arena, &l.steps, copy);
    lowering_run(&l, run->gpu->remote.host);
    return results;
}

/* It is relative to the largest element. That of float32 is too small for TF32 to pass. */
static double tolerance_for(DType type, bool uses_tf32) {
    enum { ROUNDINGS = 256 };
    return type != type_widened(type) || uses_tf32
               ? 0x1p-7
               : ROUNDINGS * (type_real_part(type) == TYPE_FLOAT32 ? FLT_EPSILON : DBL_EPSILON);
}

static bool is_close(const Tensor *got, const Tensor *expected, double tolerance) {
    double largest = 0;
    double error = 0;
    bool has_same_nans = true;
    for (int64_t i = 0; i < tensor_count(expected); i++) {
        const Number a = tensor_get(got, i);
        const Number b = tensor_get(expected, i);
        has_same_nans &= isnan((double)a.real + a.imaginary) == isnan((double)b.real + b.imaginary);
        largest = fmax(largest, hypot((double)b.real, b.imaginary));
        error = fmax(error, hypot((double)(a.real - b.real), a.imaginary - b.imaginary));
    }
    return has_same_nans && error <= tolerance * largest;
}

static bool results_agree(const TrialRun *run, const Step *step, const Tensor *expected) {
    Tensor *got = NEW_ARRAY(run->arena, Tensor, step->output_count);
    for (int i = 0; i < step->output_count; i++) {
        got[i] = small_tensor(run->arena, view_type(step->outputs[i]), step->outputs[i].shape);
        gpu_read(run->gpu, got[i].data, view_data(step->outputs[i]), (int64_t)tensor_bytes(&got[i]));
    }
    if (run->trial->normalize) {
        run->trial->normalize(step, got);
    }
    bool agree = true;
    for (int i = 0; i < step->output_count; i++) {
        agree &= is_close(&got[i], &expected[i], tolerance_for(got[i].type, run->trial->uses_tf32));
    }
    return agree;
}

/* The second round would show inputs that the first had overwritten. It is a graph, unless the call is immediate. */
static void run_trial(void *argument) {
    TrialRun *run = argument;
    Device *device = &run->gpu->device;
    const Step *step = run->trial->make_step(CLONE(run->arena, Lowering, &(Lowering){run->arena}), run->trial->recipe);
    Tensor *expected = expected_results(run, step);
    if (run->trial->normalize) {
        run->trial->normalize(step, expected);
    }
    Launch *launch = CLONE(run->arena, Launch, (&(Launch){step, device}));
    run->trial->add_commands(commands_for(run->arena, launch), step, run->trial->recipe);
    char *workspace = gpu_allocate_in(run->arena, run->gpu, launch->workspace_bytes);
    for (int i = 0; i < step->output_count; i++) {
        step->outputs[i].buffer->data = gpu_allocate_in(run->arena, run->gpu, buffer_bytes(step->outputs[i].buffer));
    }
    Sequence *sequence = sequence_load(run->arena, device, launch, 1);
    gpu_wait(device);
    run->agrees = true;
    for (int round = 0; round < 2 && run->agrees; round++) {
        for (int i = 0; i < step->output_count; i++) {
            gpu_copy(device, view_data(step->outputs[i]), NULL, buffer_bytes(step->outputs[i].buffer));
        }
        sequence_run(sequence, workspace, NULL);
        run->agrees = results_agree(run, step, expected);
    }
}

bool passes_trial(Gpu *gpu, const LibraryTrial *trial) {
    Arena *arena = gpu->device.arena;
    const bool *known = hash_map_get(&gpu->trials, trial->layout);
    if (known) {
        return *known;
    }
    TrialRun run = {arena_child(arena), gpu, trial};
    const Origin *outer = set_origin(arena, NULL);
    const bool has_run = survives(gpu, trial->call, run_trial, &run);
    arena_free(run.arena);
    if (has_run && !run.agrees) {
        warn(arena, "%s differs from gtape's own kernel on small data, so that kernel serves instead", trial->call);
    }
    set_origin(arena, outer);
    const bool passes = has_run && run.agrees;
    hash_map_put(arena, &gpu->trials, formatted(arena, "%s", trial->layout), CLONE(arena, bool, &passes));
    return passes;
}
