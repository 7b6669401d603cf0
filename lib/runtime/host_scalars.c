#include "runtime/host_scalars.h"

#include "base/system.h"

#include <string.h>

/* As many as a shape has sizes. */
enum { MOST_MIRRORED = MAX_RANK };

/* An input or an output of the stage. */
typedef struct Port {
    int index;
    Buffer *buffer;
} Port;

struct HostScalars {
    Runtime *runtime;
    VECTOR(Port) inputs;
    VECTOR(Port) outputs;
    VECTOR(Launch) launches;
    char *workspace;
};

typedef struct Maker {
    Arena *arena;
    bool *is_exact;  /* by a buffer's id: the host can compute it */
    Buffer **images; /* likewise: its counterpart on the host, if that is needed */
} Maker;

static bool can_repeat(const Maker *m, const Step *step) {
    bool can = step->kind == STEP_MAP;
    for (int i = 0; can && i < step->input_count; i++) {
        can = m->is_exact[step->inputs[i].buffer->id];
    }
    for (int i = 0; can && i < step->output_count; i++) {
        can = m->is_exact[step->outputs[i].buffer->id] && view_count(step->outputs[i]) <= MOST_MIRRORED;
    }
    for (int i = 0; can && i < step->map.length; i++) {
        can = type_in(step->map.code[i].type, INTEGERS | BOOLEANS);
    }
    return can;
}

static void find_exact(const Maker *m, const Lowering *l) {
    for (int id = 0; id < l->buffers.count; id++) {
        const Buffer *buffer = l->buffers.items[id];
        m->is_exact[id] = type_in(buffer->type, INTEGERS | BOOLEANS) && buffer->count <= MOST_MIRRORED;
    }
    for (int at = 0; at < l->steps.count; at++) {
        const Step *step = l->steps.items[at];
        const bool is_repeated = can_repeat(m, step);
        for (int i = 0; i < step->output_count; i++) {
            m->is_exact[step->outputs[i].buffer->id] &= is_repeated;
        }
    }
}

static Buffer *image_of(const Maker *m, const Buffer *buffer) {
    Buffer **image = &m->images[buffer->id];
    if (!*image) {
        *image = CLONE(m->arena, Buffer, buffer);
        (*image)->data =
            buffer->kind == BUFFER_CONSTANT ? buffer->data : arena_array(m->arena, buffer_bytes(buffer), 1);
    }
    return *image;
}

/* NULL if none of its outputs is needed. */
static Step *image_of_step(const Maker *m, const Step *step) {
    bool is_needed = false;
    for (int i = 0; i < step->output_count; i++) {
        is_needed |= m->images[step->outputs[i].buffer->id] != NULL;
    }
    Step *image = is_needed ? step_copy(m->arena, step) : NULL;
    for (int i = 0; image && i < step->input_count; i++) {
        image->inputs[i].buffer = image_of(m, step->inputs[i].buffer);
    }
    for (int i = 0; image && i < step->output_count; i++) {
        image->outputs[i].buffer = image_of(m, step->outputs[i].buffer);
    }
    return image;
}

HostScalars *host_scalars_new(Runtime *runtime, const Stage *stage, const LoweredStage *lowered) {
    const Lowering *l = &lowered->lowering;
    const Maker m = {l->arena, NEW_ARRAY(l->arena, bool, l->buffers.count),
                     NEW_ARRAY(l->arena, Buffer *, l->buffers.count)};
    HostScalars *mirror = CLONE(m.arena, HostScalars, &(HostScalars){runtime});
    find_exact(&m, l);
    for (int i = 0; i < stage->outputs.count; i++) {
        if (m.is_exact[lowered->outputs[i].buffer->id]) {
            PUSH(m.arena, &mirror->outputs, (Port){i, image_of(&m, lowered->outputs[i].buffer)});
        }
    }
    int64_t workspace_bytes = 0;
    for (int at = l->steps.count - 1; at >= 0; at--) {
        const Step *image = image_of_step(&m, l->steps.items[at]);
        if (image) {
            const Launch launch = device_prepare(runtime->device->remote->host, m.arena, image);
            workspace_bytes = max_i64(workspace_bytes, launch.workspace_bytes);
            PUSH(m.arena, &mirror->launches, launch);
        }
    }
    for (int i = 0; i < stage->inputs.count; i++) {
        if (lowered->inputs[i] && m.images[lowered->inputs[i]->id]) {
            PUSH(m.arena, &mirror->inputs, (Port){i, m.images[lowered->inputs[i]->id]});
        }
    }
    mirror->workspace = arena_array(m.arena, workspace_bytes + CACHE_LINE, 1);
    mirror->workspace += -(uintptr_t)mirror->workspace % CACHE_LINE;
    return mirror->outputs.count > 0 ? mirror : NULL;
}

void host_scalars_run(const HostScalars *mirror, RuntimeTensor *const *inputs, RuntimeTensor *const *outputs) {
    for (const Port *port = mirror->inputs.items; port < mirror->inputs.items + mirror->inputs.count; port++) {
        const RuntimeTensor *input =
            inputs[port->index]->side == ON_HOST ? inputs[port->index] : inputs[port->index]->peer_copy;
        if (!input) {
            return;
        }
        port->buffer->data = input->tensor.data;
    }
    for (int at = mirror->launches.count - 1; at >= 0; at--) { /* they were found from the last */
        mirror->launches.items[at].run(&mirror->launches.items[at], mirror->workspace);
    }
    for (const Port *port = mirror->outputs.items; port < mirror->outputs.items + mirror->outputs.count; port++) {
        RuntimeTensor *output = outputs[port->index];
        output->peer_copy = runtime_tensor_new(mirror->runtime, ON_HOST, output->tensor.type, &output->tensor.shape);
        memcpy(output->peer_copy->tensor.data, port->buffer->data, buffer_bytes(port->buffer));
    }
}
