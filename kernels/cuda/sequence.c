#include "kernels/cuda/sequence.h"

#include "base/system.h"
#include "kernels/cuda/constants.h"
#include "kernels/cuda/cublas.h"
#include "kernels/cuda/fallback.h"
#include "kernels/cuda/memory.h"

#include <inttypes.h>

/* Capturing a graph costs as much as several runs, so a plan whose addresses keep changing stops trying. */
enum { MAX_CAPTURES = 4 };

/* These index the values that a captured graph depends on. The address of each input and output follows them. */
enum { BOUND_WORKSPACE, BOUND_SEED, BOUND_ITERATION, BOUND_BUFFERS };

struct Sequence {
    Gpu *gpu;
    const Launch *launches;
    int count;
    int alarm_count;
    Alarm *alarms;                /* on the GPU, one for each launch that has an alarm */
    Alarm *alarms_read;           /* their copy on the host */
    uint64_t *values;             /* the arguments of the kernel being launched */
    void **arguments;             /* the address of each of those, as cuLaunchKernel wants them */
    VECTOR(const Buffer *) ports; /* the plan's inputs and outputs */
    uint64_t *bound;              /* the BOUND_ values of the latest run */
    uint64_t *captured;           /* the BOUND_ values that `graph` was captured with */
    CUgraphExec graph;
    int captures_left;
};

static const GpuCommands *commands_at(const Sequence *s, int at) {
    return s->launches[at].state;
}

static void drop_graph(void *resource) {
    Sequence *s = resource;
    if (s->graph) {
        gpu_settle(s->gpu);
        RELEASE(s->gpu, cuGraphExecDestroy, s->graph);
        s->graph = NULL;
    }
}

static void list_ports(Arena *arena, Sequence *s, const View *views, int count) {
    for (int i = 0; i < count; i++) {
        if (views[i].buffer->kind == BUFFER_INPUT || views[i].buffer->kind == BUFFER_OUTPUT) {
            PUSH(arena, &s->ports, views[i].buffer);
        }
    }
}

static void prepare_commands(Arena *arena, Sequence *s) {
    VECTOR(KernelSource *) kernels = {0};
    int64_t most_operands = 0;
    for (int at = 0; at < s->count; at++) {
        const GpuCommands *c = commands_at(s, at);
        for (const GpuCommand *command = c->list.items; command < c->list.items + c->list.count; command++) {
            most_operands = max_i64(most_operands, command->operand_count);
            if (command->kind == COMMAND_KERNEL) {
                PUSH(arena, &kernels, command->kernel);
            } else if (command->kind == COMMAND_GEMM) {
                gpu_open_cublas(s->gpu);
            }
        }
    }
    compile_kernels(arena, s->gpu, kernels.items, kernels.count);
    s->values = NEW_ARRAY(arena, uint64_t, most_operands);
    s->arguments = NEW_ARRAY(arena, void *, most_operands);
    for (int i = 0; i < most_operands; i++) {
        s->arguments[i] = &s->values[i];
    }
}

static void clear_alarms(const Sequence *s) {
    gpu_copy(&s->gpu->device, s->alarms, NULL, s->alarm_count * (int64_t)sizeof(Alarm));
}

Sequence *sequence_load(Arena *arena, Device *device, const Launch *launches, int count) {
    Sequence *s = CLONE(arena, Sequence, (&(Sequence){gpu_enter(device), launches, count}));
    s->captures_left = count > 1 ? MAX_CAPTURES : 0;
    for (int at = 0; at < count; at++) {
        list_ports(arena, s, launches[at].step->inputs, launches[at].step->input_count);
        list_ports(arena, s, launches[at].step->outputs, launches[at].step->output_count);
        s->alarm_count += commands_at(s, at)->has_alarm;
        s->captures_left = launches[at].runs_on_host ? 0 : s->captures_left;
    }
    s->bound = NEW_ARRAY(arena, uint64_t, BOUND_BUFFERS + s->ports.count);
    s->captured = NEW_ARRAY(arena, uint64_t, BOUND_BUFFERS + s->ports.count);
    prepare_commands(arena, s);
    move_constants(arena, s->gpu, launches, count);
    if (s->alarm_count > 0) {
        s->alarms = (Alarm *)gpu_allocate_in(arena, s->gpu, s->alarm_count * (int64_t)sizeof(Alarm));
        s->alarms_read = NEW_ARRAY(arena, Alarm, s->alarm_count);
        clear_alarms(s);
    }
    arena_defer(arena, drop_graph, s);
    return s;
}

static void *address_of(const GpuOperand *operand, char *workspace) {
    return (operand->kind == IN_BUFFER ? (char *)operand->buffer->data : workspace) + operand->value;
}

static uint64_t value_of(const Sequence *s, const GpuOperand *operand, char *workspace, const Alarm *alarm) {
    switch (operand->kind) {
    case THE_ALARM:
        return device_pointer(alarm);
    case A_NUMBER:
        return (uint64_t)operand->value;
    case THE_SEED:
        return s->bound[BOUND_SEED];
    case THE_ITERATION:
        return s->bound[BOUND_ITERATION];
    default:
        return device_pointer(address_of(operand, workspace));
    }
}

static void issue(const Sequence *s, const GpuCommand *command, char *workspace, const Alarm *alarm) {
    const GpuOperand *operands = command->operands;
    switch (command->kind) {
    case COMMAND_KERNEL:
        for (int i = 0; i < command->operand_count; i++) {
            s->values[i] = value_of(s, &operands[i], workspace, alarm);
        }
        DRIVE(s->gpu, cuLaunchKernel, command->kernel->function, (unsigned)command->size, 1, 1, BLOCK_THREADS, 1, 1, 0,
              s->gpu->stream, s->arguments, NULL);
        break;
    case COMMAND_GEMM:
        gpu_gemm(s->gpu, command->gemm, address_of(&command->gemm->a.start, workspace),
                 address_of(&command->gemm->b.start, workspace), address_of(&command->gemm->c.start, workspace));
        break;
    case COMMAND_COPY:
        gpu_copy(&s->gpu->device, address_of(&operands[0], workspace),
                 command->operand_count > 1 ? address_of(&operands[1], workspace) : NULL, command->size);
        break;
    case COMMAND_ON_CPU:
        run_fallback(s->gpu, command->fallback);
    }
}

static void issue_all(const Sequence *s, char *workspace, double *seconds) {
    Device *device = &s->gpu->device;
    const Origin *outer = set_origin(device->arena, NULL);
    if (seconds) {
        gpu_wait(device);
    }
    for (int at = 0, alarm = 0; at < s->count; alarm += commands_at(s, at++)->has_alarm) {
        const GpuCommands *c = commands_at(s, at);
        const double start = seconds ? system_seconds() : 0;
        set_origin(device->arena, s->launches[at].step->origin);
        for (int i = 0; i < c->list.count; i++) {
            issue(s, &c->list.items[i], workspace, c->has_alarm ? s->alarms + alarm : NULL);
        }
        if (seconds) {
            gpu_wait(device);
            seconds[at] = system_seconds() - start;
        }
    }
    set_origin(device->arena, outer);
}

static size_t bound_bytes(const Sequence *s) {
    return (BOUND_BUFFERS + s->ports.count) * sizeof(uint64_t);
}

/* Records this run's BOUND_ values, and returns whether they equal those of the previous run. */
static bool bind(Sequence *s, const char *workspace) {
    const Context *context = arena_context(s->gpu->device.arena);
    const uint64_t common[BOUND_BUFFERS] = {device_pointer(workspace), context->settings.seed, context->iteration};
    bool repeats = true;
    for (int i = 0; i < BOUND_BUFFERS + s->ports.count; i++) {
        const uint64_t now = i < BOUND_BUFFERS ? common[i] : device_pointer(s->ports.items[i - BOUND_BUFFERS]->data);
        repeats &= now == s->bound[i];
        s->bound[i] = now;
    }
    return repeats;
}

static void capture(Sequence *s, char *workspace) {
    Gpu *gpu = s->gpu;
    CUgraph graph = NULL;
    drop_graph(s);
    s->captures_left--;
    DRIVE(gpu, cuStreamBeginCapture_v2, gpu->stream, NV_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    gpu->is_capturing = true;
    issue_all(s, workspace, NULL);
    gpu->is_capturing = false;
    DRIVE(gpu, cuStreamEndCapture, gpu->stream, &graph);
    const CudaEnum status = gpu->driver.cuGraphInstantiateWithFlags(&s->graph, graph, 0);
    RELEASE(gpu, cuGraphDestroy, graph);
    gpu_check(gpu, status, "cuGraphInstantiateWithFlags");
    memcpy(s->captured, s->bound, bound_bytes(s));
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

static bool has_current_graph(const Sequence *s) {
    return s->graph && memcmp(s->captured, s->bound, bound_bytes(s)) == 0;
}

void sequence_run(Sequence *s, char *workspace, double *seconds) {
    gpu_enter(&s->gpu->device);
    if (bind(s, workspace) && !seconds && s->captures_left > 0 && !has_current_graph(s)) {
        capture(s, workspace);
    }
    if (has_current_graph(s)) {
        DRIVE(s->gpu, cuGraphLaunch, s->graph, s->gpu->stream);
    } else {
        issue_all(s, workspace, seconds);
    }
    if (s->alarm_count > 0) {
        report_alarms(s);
    }
}
