#include "kernels/cuda/sequence.h"

#include "base/system.h"
#include "kernels/cuda/constants.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/queue.h"

#include <inttypes.h>

struct Sequence {
    Gpu *gpu;
    const Launch *launches;
    int count;
    int alarm_count;
    Alarm *alarms;      /* on the GPU, one for each launch that has an alarm */
    Alarm *alarms_read; /* their copy on the host */
    uint64_t *values;   /* of the operands of one command */
};

static const GpuCommands *commands_at(const Sequence *s, int at) {
    return s->launches[at].state;
}

/* The queue points to the commands, and so must let go of them first. */
static void release_sequence(void *resource) {
    const Sequence *s = resource;
    queue_release(s->gpu);
}

static void compile_commands(Arena *arena, Sequence *s) {
    VECTOR(KernelSource *) kernels = {0};
    int64_t most_operands = 0;
    for (int at = 0; at < s->count; at++) {
        const GpuCommands *c = commands_at(s, at);
        for (const GpuCommand *command = c->list.items; command < c->list.items + c->list.count; command++) {
            most_operands = max_i64(most_operands, command->operand_count);
            if (command->kind == COMMAND_KERNEL) {
                PUSH(arena, &kernels, command->kernel);
            }
        }
    }
    compile_kernels(arena, s->gpu, kernels.items, kernels.count);
    s->values = NEW_ARRAY(arena, uint64_t, most_operands);
}

static void clear_alarms(const Sequence *s) {
    gpu_copy(&s->gpu->device, s->alarms, NULL, s->alarm_count * (int64_t)sizeof(Alarm));
}

Sequence *sequence_load(Arena *arena, Device *device, const Launch *launches, int count) {
    Sequence *s = CLONE(arena, Sequence, (&(Sequence){gpu_enter(device), launches, count}));
    for (int at = 0; at < count; at++) {
        s->alarm_count += commands_at(s, at)->has_alarm;
    }
    compile_commands(arena, s);
    move_constants(arena, s->gpu, launches, count);
    if (s->alarm_count > 0) {
        s->alarms = (Alarm *)gpu_allocate_in(arena, s->gpu, s->alarm_count * (int64_t)sizeof(Alarm));
        s->alarms_read = NEW_ARRAY(arena, Alarm, s->alarm_count);
        clear_alarms(s);
    }
    arena_defer(arena, release_sequence, s);
    return s;
}

static uint64_t value_of(const Sequence *s, const GpuOperand *operand, const char *workspace, const Alarm *alarm) {
    const Context *context = arena_context(s->gpu->device.arena);
    switch (operand->kind) {
    case THE_ALARM:
        return device_pointer(alarm);
    case A_NUMBER:
        return (uint64_t)operand->value;
    case THE_SEED:
        return context->settings.seed;
    case THE_ITERATION:
        return context->iteration;
    default:
        return device_pointer(operand->kind == IN_BUFFER ? operand->buffer->data : workspace) + operand->value;
    }
}

static void queue_launch(const Sequence *s, const GpuCommands *c, char *workspace, const Alarm *alarm) {
    for (int i = 0; i < c->temporaries.count; i++) {
        c->temporaries.items[i].buffer->data = workspace + c->temporaries.items[i].offset;
    }
    for (const GpuCommand *command = c->list.items; command < c->list.items + c->list.count; command++) {
        for (int i = 0; i < command->operand_count; i++) {
            s->values[i] = value_of(s, &command->operands[i], workspace, alarm);
        }
        queue_command(s->gpu, command, s->values);
    }
}

static void queue_launches(const Sequence *s, char *workspace, double *seconds) {
    Device *device = &s->gpu->device;
    const Origin *outer = set_origin(device->arena, NULL);
    if (seconds) {
        gpu_wait(device);
    }
    for (int at = 0, alarm = 0; at < s->count; alarm += commands_at(s, at++)->has_alarm) {
        const GpuCommands *c = commands_at(s, at);
        const double start = seconds ? system_seconds() : 0;
        set_origin(device->arena, s->launches[at].step->origin);
        queue_launch(s, c, workspace, c->has_alarm ? s->alarms + alarm : NULL);
        if (seconds) {
            gpu_wait(device);
            seconds[at] = system_seconds() - start;
        }
    }
    set_origin(device->arena, outer);
}

static void report_alarm(Arena *arena, const Step *step, int64_t bad_index) {
    const Origin *outer = set_origin(arena, step->origin);
    if (step->kind == STEP_EXPECT) {
        warn(arena, "%s", step->complaint);
    } else if (step->kind == STEP_REQUIRE) {
        fail(arena, "%s", step->complaint);
    } else {
        const int64_t rows = step->kind == STEP_GATHER ? step->inputs->shape->dims[2] : step->outputs->shape->dims[0];
        fail(arena, "the index %" PRId64 " is outside [0, %" PRId64 ")", bad_index, rows);
    }
    set_origin(arena, outer);
}

/* Reports the checks that failed. The steps after them have run too, which is safe since kernels guard their
 * indices. */
static void report_alarms(const Sequence *s) {
    Device *device = &s->gpu->device;
    gpu_read(s->gpu, s->alarms_read, s->alarms, s->alarm_count * (int64_t)sizeof(Alarm));
    for (int at = 0, alarm = 0; at < s->count; alarm += commands_at(s, at++)->has_alarm) {
        GpuCommands *c = (GpuCommands *)s->launches[at].state;
        if (c->has_alarm && s->alarms_read[alarm].is_raised && !c->has_warned) {
            clear_alarms(s);
            report_alarm(device->arena, s->launches[at].step, s->alarms_read[alarm].bad_index);
            c->has_warned = true;
        }
    }
}

void sequence_run(Sequence *s, char *workspace, double *seconds) {
    queue_flush_if_long(gpu_enter(&s->gpu->device));
    queue_launches(s, workspace, seconds);
    if (s->alarm_count > 0) {
        report_alarms(s);
    }
}
