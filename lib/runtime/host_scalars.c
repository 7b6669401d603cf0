#include "runtime/host_scalars.h"

#include "base/system.h"

#include <string.h>

/* The host repeats only work on tensors of at most this many elements, which is enough for a shape. */
enum { MOST_HOST_ELEMENTS = MAX_RANK };

/* An input or an output of the stage. */
typedef struct ScalarPort {
    int index;
    Buffer *buffer;
} ScalarPort;

struct HostScalars {
    Runtime *runtime;
    VECTOR(ScalarPort) inputs;
    VECTOR(ScalarPort) outputs;
    VECTOR(Launch) launches;
    char *workspace;
};

typedef struct ScalarFinder {
    Arena *arena;
    bool *is_exact;        /* For each buffer id, this says whether the host can compute the same bits. */
    Buffer **host_buffers; /* For each buffer id, this is its counterpart on the host, or NULL if none is needed. */
} ScalarFinder;

static bool can_repeat(const ScalarFinder *f, const Step *step) {
    bool can = step->kind == STEP_MAP;
    for (int i = 0; can && i < step->input_count; i++) {
        can = f->is_exact[step->inputs[i].buffer->id];
    }
    for (int i = 0; can && i < step->output_count; i++) {
        can = f->is_exact[step->outputs[i].buffer->id] && view_count(step->outputs[i]) <= MOST_HOST_ELEMENTS;
    }
    for (int i = 0; can && i < step->map.length; i++) {
        can = type_in(step->map.code[i].type, INTEGERS | BOOLEANS);
    }
    return can;
}

static void find_exact(const ScalarFinder *f, const Lowering *l) {
    for (int id = 0; id < l->buffers.count; id++) {
        const Buffer *buffer = l->buffers.items[id];
        f->is_exact[id] = type_in(buffer->type, INTEGERS | BOOLEANS) && buffer->count <= MOST_HOST_ELEMENTS;
    }
    for (int at = 0; at < l->steps.count; at++) {
        const Step *step = l->steps.items[at];
        const bool is_repeated = can_repeat(f, step);
        for (int i = 0; i < step->output_count; i++) {
            f->is_exact[step->outputs[i].buffer->id] &= is_repeated;
        }
    }
}

static Buffer *host_buffer_for(const ScalarFinder *f, const Buffer *buffer) {
    Buffer **on_host = &f->host_buffers[buffer->id];
    if (!*on_host) {
        *on_host = CLONE(f->arena, Buffer, buffer);
        (*on_host)->data =
            buffer->kind == BUFFER_CONSTANT ? buffer->data : arena_array(f->arena, buffer_bytes(buffer), 1);
    }
    return *on_host;
}

/* Returns a copy of the step on the host's buffers, or NULL if none of its outputs is needed there. */
static Step *host_step_for(const ScalarFinder *f, const Step *step) {
    bool is_needed = false;
    for (int i = 0; i < step->output_count; i++) {
        is_needed |= f->host_buffers[step->outputs[i].buffer->id] != NULL;
    }
    Step *on_host = is_needed ? step_copy(f->arena, step) : NULL;
    for (int i = 0; on_host && i < step->input_count; i++) {
        on_host->inputs[i].buffer = host_buffer_for(f, step->inputs[i].buffer);
    }
    for (int i = 0; on_host && i < step->output_count; i++) {
        on_host->outputs[i].buffer = host_buffer_for(f, step->outputs[i].buffer);
    }
    return on_host;
}

HostScalars *host_scalars_new(Runtime *runtime, const Stage *stage, const LoweredStage *lowered) {
    const Lowering *l = &lowered->lowering;
    const ScalarFinder f = {l->arena, NEW_ARRAY(l->arena, bool, l->buffers.count),
                            NEW_ARRAY(l->arena, Buffer *, l->buffers.count)};
    HostScalars *scalars = CLONE(f.arena, HostScalars, &(HostScalars){runtime});
    find_exact(&f, l);
    for (int i = 0; i < stage->outputs.count; i++) {
        if (f.is_exact[lowered->outputs[i].buffer->id] && !lowered->forwarded[i].shape) {
            PUSH(f.arena, &scalars->outputs, (ScalarPort){i, host_buffer_for(&f, lowered->outputs[i].buffer)});
        }
    }
    int64_t workspace_bytes = 0;
    for (int at = l->steps.count - 1; at >= 0; at--) {
        const Step *on_host = host_step_for(&f, l->steps.items[at]);
        if (on_host) {
            const Launch launch = device_prepare(runtime->device->remote->host, f.arena, on_host);
            workspace_bytes = max_i64(workspace_bytes, launch.workspace_bytes);
            PUSH(f.arena, &scalars->launches, launch);
        }
    }
    for (int i = 0; i < stage->inputs.count; i++) {
        if (lowered->inputs[i] && f.host_buffers[lowered->inputs[i]->id]) {
            PUSH(f.arena, &scalars->inputs, (ScalarPort){i, f.host_buffers[lowered->inputs[i]->id]});
        }
    }
    scalars->workspace = arena_array(f.arena, workspace_bytes + CACHE_LINE, 1);
    scalars->workspace += -(uintptr_t)scalars->workspace % CACHE_LINE;
    return scalars->outputs.count > 0 ? scalars : NULL;
}

void host_scalars_run(const HostScalars *scalars, RuntimeTensor *const *inputs, RuntimeTensor *const *outputs) {
    for (const ScalarPort *port = scalars->inputs.items; port < scalars->inputs.items + scalars->inputs.count; port++) {
        const RuntimeTensor *input =
            inputs[port->index]->side == ON_HOST ? inputs[port->index] : inputs[port->index]->peer_copy;
        if (!input) {
            return;
        }
        port->buffer->data = input->tensor.data;
    }
    for (int at = scalars->launches.count - 1; at >= 0; at--) { /* The launches were collected in reverse order. */
        scalars->launches.items[at].run(&scalars->launches.items[at], scalars->workspace);
    }
    for (const ScalarPort *port = scalars->outputs.items; port < scalars->outputs.items + scalars->outputs.count;
         port++) {
        RuntimeTensor *output = outputs[port->index];
        output->peer_copy = runtime_tensor_new(scalars->runtime, ON_HOST, output->tensor.type, &output->tensor.shape);
        memcpy(output->peer_copy->tensor.data, port->buffer->data, buffer_bytes(port->buffer));
    }
}
