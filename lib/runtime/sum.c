#include "runtime/sum.h"

#include "step/lowering.h"

static View view_at_home(Lowering *l, Runtime *runtime, Datum *datum) {
    const View view = lower_buffer(l, BUFFER_INPUT, datum->tensor.type, &datum->tensor.shape);
    view.buffer->data = datum_on(runtime, runtime->home, datum)->tensor.data;
    return view;
}

/* The steps are maps without reductions, which need no workspace there. */
static void run_remotely(const Lowering *l, Runtime *runtime) {
    Device *device = runtime->device;
    Datum **temporaries = NEW_ARRAY(l->arena, Datum *, l->buffers.count);
    Launch *launches = NEW_ARRAY(l->arena, Launch, l->steps.count);
    for (int id = 0; id < l->buffers.count; id++) {
        Buffer *buffer = l->buffers.items[id];
        if (buffer->kind == BUFFER_SCRATCH) {
            temporaries[id] = datum_new(runtime, ON_REMOTE, buffer->type, &SHAPE(buffer->count));
            buffer->data = temporaries[id]->tensor.data;
        }
    }
    for (int at = 0; at < l->steps.count; at++) {
        launches[at] = device_prepare(device, l->arena, l->steps.items[at]);
    }
    device->remote->run(device->remote->load(l->arena, device, launches, l->steps.count), NULL, NULL);
    for (int id = 0; id < l->buffers.count; id++) {
        datum_release(runtime, temporaries[id]);
    }
}

Datum *datum_sum(Runtime *runtime, Datum *a, Datum *b) {
    Datum *sum = datum_new(runtime, runtime->home, a->tensor.type, &a->tensor.shape);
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
