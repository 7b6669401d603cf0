/* A plan's buffers share one block, and the vector loops are not instrumented. So each step is checked by itself, and
 * runs on copies that have margins. */
#include "kernels/cpu/cpu.h"
#include "tests/fuzz/guards.h"

enum { MOST_WORK = 1 << 21, WORK_OF_A_STEP = 1 << 7, CANARY_BYTES = 64 };

Device *original_cpu(Arena *arena, Isa isa) ORIGINAL_OF(cpu_device);
Device *guarded_cpu(Arena *arena, Isa isa) WRAPPER_OF(cpu_device);

typedef struct Guard {
    Device device;
    Device *cpu;
    double work;
} Guard;

static void check_view(const Step *step, View view) {
    long double first = view.offset;
    long double last = view.offset;
    for (int axis = 0; axis < view.shape->rank; axis++) {
        if (view.shape->dims[axis] < 0) {
            report_fault("a step of kind %d has a negative size", step->kind);
        }
        *(view.strides[axis] < 0 ? &first : &last) += (long double)view.strides[axis] * (view.shape->dims[axis] - 1);
    }
    if (view_count(view) != 0 && (first < 0 || last >= view.buffer->count)) {
        report_fault("a step of kind %d reaches elements %.0Lf to %.0Lf of %lld", step->kind, first, last,
                     (long long)view.buffer->count);
    }
}

static double work_per_element(const Step *step) {
    switch (step->kind) {
    case STEP_MATMUL:
    case STEP_FACTORIZATION:
        return (double)size_from_end(step->inputs[0].shape, 1);
    case STEP_CONVOLUTION:
        return (double)window_taps(&step->convolution->window) * (double)step->convolution->filters;
    case STEP_POOLING:
        return (double)window_inputs(&step->pooling->window) / 16;
    default:
        return 1;
    }
}

static void charge(Guard *guard, const Step *step) {
    guard->work += WORK_OF_A_STEP;
    for (int i = 0; step->kind == STEP_BATCH_TILES && i < step->tiles->count * step->tiles->step_count; i++) {
        charge(guard, step->tiles->steps[i % step->tiles->step_count]);
    }
    for (int i = 0; i < operand_count(step); i++) {
        const View view = step_operand(step, i);
        guard->work += (double)view_count(view) * (1 + work_per_element(step) / 16) + (double)view.buffer->count / 16;
    }
    if (guard->work > MOST_WORK) {
        fail(guard->device.arena, "this is too much work for a fuzzer");
    }
}

static bool is_first_use(const Step *step, int index) {
    int first = 0;
    while (step_operand(step, first).buffer != step_operand(step, index).buffer) {
        first++;
    }
    return first == index;
}

static bool is_written(const Step *step, const Buffer *buffer) {
    bool found = false;
    for (int i = 0; i < step->output_count; i++) {
        found |= step->outputs[i].buffer == buffer;
    }
    return found;
}

/* Only an output has a canary, so that reading past an input still meets the margin. */
static void *isolated(Arena *arena, const Buffer *buffer, bool has_canary) {
    char *copy = arena_array(arena, buffer_bytes(buffer) + (has_canary ? CANARY_BYTES : 0), 1);
    return buffer_bytes(buffer) ? memcpy(copy, buffer->data, buffer_bytes(buffer)) : copy;
}

static void write_back(const Step *step, const Buffer *buffer, void *home) {
    static const char untouched[CANARY_BYTES];
    if (memcmp((const char *)buffer->data + buffer_bytes(buffer), untouched, CANARY_BYTES) != 0) {
        report_fault("a step of kind %d writes past its output", step->kind);
    }
    memcpy(home, buffer->data, buffer_bytes(buffer));
}

static void run_guarded(const Launch *launch, char *workspace) {
    const Launch *inner = launch->state;
    const Step *step = launch->step;
    charge((Guard *)launch->device, step);
    Arena *arena = arena_child(launch->device->arena);
    void **homes = NEW_ARRAY(arena, void *, operand_count(step));
    for (int i = 0; i < operand_count(step); i++) {
        Buffer *buffer = step_operand(step, i).buffer;
        if (is_first_use(step, i)) {
            homes[i] = buffer->data;
            buffer->data = isolated(arena, buffer, is_written(step, buffer));
        }
    }
    inner->run(inner, workspace);
    for (int i = 0; i < operand_count(step); i++) {
        Buffer *buffer = step_operand(step, i).buffer;
        if (is_first_use(step, i) && is_written(step, buffer)) {
            write_back(step, buffer, homes[i]);
        }
        buffer->data = is_first_use(step, i) ? homes[i] : buffer->data;
    }
    arena_free(arena);
}

static void check_views(const Step *step) {
    for (int i = 0; i < operand_count(step); i++) {
        check_view(step, step_operand(step, i));
    }
    for (int at = 0; step->kind == STEP_BATCH_TILES && at < step->tiles->step_count; at++) {
        check_views(step->tiles->steps[at]);
    }
}

static void prepare_guarded(Arena *arena, Launch *launch) {
    check_views(launch->step);
    const Launch inner = device_prepare(((Guard *)launch->device)->cpu, arena, launch->step);
    launch->state = CLONE(arena, Launch, &inner);
    launch->workspace_bytes = inner.workspace_bytes;
    launch->run = run_guarded;
}

Device *guarded_device(Device *cpu) {
    Guard *guard = CLONE(cpu->arena, Guard, (&(Guard){{cpu->arena}, cpu}));
    for (int kind = 0; kind < STEP_KINDS; kind++) {
        guard->device.kernels[kind] = cpu->kernels[kind] ? prepare_guarded : NULL;
    }
    return &guard->device;
}

Device *guarded_cpu(Arena *arena, Isa isa) {
    return guarded_device(original_cpu(arena, isa));
}
