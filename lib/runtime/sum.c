#include "runtime/sum.h"

#include "step/lowering.h"

static View view_at_home(Lowering *l, Runtime *runtime, RuntimeTensor *value) {
    const View view = lower_buffer(l, BUFFER_INPUT, value->tensor.type, &value->tensor.shape);
    view.buffer->data = runtime_tensor_on(runtime, runtime->home, value)->tensor.data;
    return view;
}

/* Runs the steps on a remote device. They are maps without reductions, which need no workspace there. */
static void run_remotely(const Lowering *l, Runtime *runtime) {
    Device *device = runtime->device;
    RuntimeTensor **temporaries = NEW_ARRAY(l->arena, RuntimeTensor *, l->buffers.count);
    Launch *launches = NEW_ARRAY(l->arena, Launch, l->steps.count);
    for (int id = 0; id < l->buffers.count; id++) {
        Buffer *buffer = l->buffers.items[id];
        if (buffer->kind == BUFFER_SCRATCH) {
            temporaries[id] = runtime_tensor_new(runtime, ON_REMOTE, buffer->type, &SHAPE(buffer->count));
            buffer->data = temporaries[id]->tensor.data;
        }
    }
    for (int at = 0; at < l->steps.count; at++) {
        launches[at] = device_prepare(device, l->arena, l->steps.items[at]);
    }
    device->remote->run(device->remote->load(l->arena, device, launches, l->steps.count), NULL, NULL);
    for (int id = 0; id < l->buffers.count; id++) {
        runtime_tensor_release(runtime, temporaries[id]);
    }
}

RuntimeTensor *runtime_tensor_sum(Runtime *runtime, RuntimeTensor *a, RuntimeTensor *b) {
    RuntimeTensor *sum = runtime_tensor_new(runtime, runtime->home, a->tensor.type, &a->tensor.shape);
    Lowering l = {.arena = arena_child(runtime->arena)};
    const View terms[] = {view_at_home(&l, runtime, a), view_at_home(&l, runtime, b)};
    lower_copy(&l, view_at_home(&l, runtime, sum), lower_map(&l, SCALAR_ADD, terms));
    if (runtime->home == ON_REMOTE) {
        run_remotely(&l, runtime);
    } else {
        lowering_run(&l, runtime->device);
    }
    arena_free(l.arena);
    return sum;
}
