/* Runs a step on the CPU in the middle of the GPU's work, by copying its operands there and back. */
#include "base/system.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/uploads.h"

typedef struct HostStep {
    Arena *arena;
    const Step *copy; /* Its buffers have host memory only during a run. */
    Launch launch;    /* This is prepared when it is first needed. */
    int64_t condition_bytes;
} HostStep;

static void own_buffers(Arena *arena, View *views, int count) {
    for (View *view = views; view < views + count; view++) {
        const Buffer buffer = {.count = view_count(*view), .type = view_type(*view), .kind = BUFFER_SCRATCH};
        *view = view_whole(arena, CLONE(arena, Buffer, &buffer), view->shape);
    }
}

static Buffer *with_memory(Arena *arena, Buffer *buffer) {
    buffer->data = tensor_new(arena, buffer->type, &SHAPE(buffer->count))->data;
    return buffer;
}

static bool is_all_zero(Arena *arena, Gpu *gpu, const void *address, int64_t size) {
    char *bytes = arena_array(arena, 2, size);
    gpu_read(gpu, bytes, address, size);
    return memcmp(bytes, bytes + size, size) == 0;
}

static void run_with_copies(Arena *scratch, Gpu *gpu, const Launch *on_cpu, void *const *addresses) {
    const Step *copy = on_cpu->step;
    char *workspace = arena_array(scratch, on_cpu->workspace_bytes + CACHE_LINE, 1);
    for (int i = 0; i < copy->output_count; i++) {
        with_memory(scratch, copy->outputs[i].buffer);
    }
    for (int i = 0; i < copy->input_count; i++) {
        const Buffer *input = with_memory(scratch, copy->inputs[i].buffer);
        gpu_read(gpu, input->data, addresses[i], buffer_bytes(input));
    }
    on_cpu->run(on_cpu, workspace + -(uintptr_t)workspace % CACHE_LINE);
    for (int i = 0; i < copy->output_count; i++) {
        const Buffer *output = copy->outputs[i].buffer;
        gpu_upload(&gpu->device, addresses[copy->input_count + i], output->data, buffer_bytes(output));
    }
    uploads_await(gpu, ALL_MEMORY); /* An output that nothing reads may lie where a later plan has its workspace. */
}

static void run_host_step(Gpu *gpu, const void *parameters, void *const *addresses) {
    HostStep *host = (HostStep *)parameters;
    Arena *scratch = arena_child(host->arena);
    if (!host->condition_bytes ||
        !is_all_zero(scratch, gpu, addresses[operand_count(host->copy)], host->condition_bytes)) {
        host->launch = host->launch.run ? host->launch : device_prepare(gpu->remote.host, host->arena, host->copy);
        run_with_copies(scratch, gpu, &host->launch, addresses);
    }
    arena_free(scratch);
}

static void add_host_step(GpuCommands *c, const Step *step, const View *condition) {
    GpuOperand operands[MOST_LIBRARY_OPERANDS];
    int count = 0;
    for (; count < operand_count(step); count++) {
        operands[count] = operand_of(step_operand(step, count));
    }
    if (condition) {
        operands[count++] = operand_of(*condition);
    }
    Step *copy = step_copy(c->arena, step);
    own_buffers(c->arena, copy->inputs, copy->input_count);
    own_buffers(c->arena, copy->outputs, copy->output_count);
    const HostStep host = {c->arena, copy, .condition_bytes = condition ? buffer_bytes(condition->buffer) : 0};
    add_library_call(c, (LibraryCall){run_host_step, CLONE(c->arena, HostStep, &host), .is_immediate = true}, operands,
                     count);
}

void run_on_host(GpuCommands *c, const Step *step) {
    add_host_step(c, step, NULL);
    c->launch->runs_on_host = true;
}

void redo_on_host_if_failed(GpuCommands *c, const Step *step, View statuses) {
    add_host_step(c, step, &statuses);
}
