/* Runs a step on the CPU, in the middle of the GPU's work. */
#include "base/system.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/uploads.h"

typedef struct HostStep {
    Arena *arena;
    Launch launch; /* It runs a copy of the step, whose buffers have host memory only during a run. */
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

static void run_host_step(Gpu *gpu, const void *parameters, void *const *addresses) {
    const HostStep *host = parameters;
    const Launch *on_cpu = &host->launch;
    const Step *copy = on_cpu->step;
    Arena *scratch = arena_child(host->arena);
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
    arena_free(scratch);
}

void run_on_host(GpuCommands *c, const Step *step) {
    GpuOperand operands[MOST_LIBRARY_OPERANDS];
    for (int i = 0; i < operand_count(step); i++) {
        operands[i] = operand_of(step_operand(step, i));
    }
    Step *copy = step_copy(c->arena, step);
    own_buffers(c->arena, copy->inputs, copy->input_count);
    own_buffers(c->arena, copy->outputs, copy->output_count);
    const HostStep host = {c->arena, device_prepare(c->gpu->remote.host, c->arena, copy)};
    add_library_call(c, (LibraryCall){run_host_step, CLONE(c->arena, HostStep, &host), true}, operands,
                     operand_count(step));
    c->launch->runs_on_host = true;
}
