#include "kernels/cuda/fallback.h"

#include "base/system.h"
#include "kernels/cuda/memory.h"

typedef struct Fallback {
    const Step *step;
    Launch on_cpu; /* runs a copy of the step, whose buffers have host memory only during a run */
} Fallback;

static void own_buffers(Arena *arena, View *views, int count) {
    for (View *view = views; view < views + count; view++) {
        const Buffer buffer = {.count = view_count(*view), .type = view_type(*view), .kind = BUFFER_SCRATCH};
        *view = view_whole(arena, CLONE(arena, Buffer, &buffer), view->shape);
    }
}

void fall_back(Arena *arena, Launch *launch) {
    GpuCommands *c = commands_for(arena, launch);
    Step *copy = step_copy(arena, launch->step);
    own_buffers(arena, copy->inputs, copy->input_count);
    own_buffers(arena, copy->outputs, copy->output_count);
    const Fallback fallback = {launch->step, device_prepare(launch->device->remote->host, arena, copy)};
    PUSH(arena, &c->list, (GpuCommand){COMMAND_ON_CPU, .fallback = CLONE(arena, Fallback, &fallback)});
}

static Buffer *with_memory(Arena *arena, Buffer *buffer) {
    buffer->data = tensor_new(arena, buffer->type, &SHAPE(buffer->count))->data;
    return buffer;
}

void run_fallback(Gpu *gpu, const Fallback *fallback) {
    Arena *scratch = arena_child(gpu->device.arena);
    const Step *copy = fallback->on_cpu.step;
    char *workspace = arena_array(scratch, fallback->on_cpu.workspace_bytes + CACHE_LINE, 1);
    for (int i = 0; i < copy->output_count; i++) {
        with_memory(scratch, copy->outputs[i].buffer);
    }
    for (int i = 0; i < copy->input_count; i++) {
        const Buffer *input = with_memory(scratch, copy->inputs[i].buffer);
        gpu_read(gpu, input->data, view_data(fallback->step->inputs[i]), buffer_bytes(input));
    }
    fallback->on_cpu.run(&fallback->on_cpu, workspace + -(uintptr_t)workspace % CACHE_LINE);
    for (int i = 0; i < copy->output_count; i++) {
        const Buffer *output = copy->outputs[i].buffer;
        gpu_upload(&gpu->device, view_data(fallback->step->outputs[i]), output->data, buffer_bytes(output));
    }
    arena_free(scratch);
}
