#include "session/device.h"

#include "kernels/cpu/cpu.h"
#include "ops/catalog.h"

void devices_prepare_environment(void) {
    cpu_prepare_environment();
}

const Catalog *stock_catalog_new(Arena *arena) {
    return catalog_new(arena, cpu_plain_device(arena));
}

Device *open_chosen_device(Arena *arena, DeviceChoice choice, const Observer *observer) {
    Device *device = device_open(arena, choice);
    if (choice.kind == DEVICE_AUTO && device->remote) {
        observer_note(observer, "device: auto took %s", device->remote->name);
    } else if (choice.kind == DEVICE_AUTO) {
        observer_note(observer, "device: auto took the CPU: %s", arena_context(arena)->message);
    }
    return device;
}

/* A device's pools of threads get their size when it opens. */
static Device *reuse_device(KeptDevice *kept, const Request *request) {
    const int threads = arena_context(kept->owner)->settings.threads;
    if (!kept->device || kept->threads != threads) {
        arena_free(kept->arena);
        *kept = (KeptDevice){kept->owner, .threads = threads};
        kept->arena = arena_child(kept->owner);
        kept->device = open_chosen_device(kept->arena, request->device, &request->observer);
    }
    return kept->device;
}

Evaluator session_evaluator(const Session *session) {
    Arena *arena = session->arena;
    const Request *request = session->request;
    Device *device = request->kept_device ? reuse_device(request->kept_device, request)
                                          : open_chosen_device(arena, request->device, &request->observer);
    Runtime *runtime = runtime_new(arena, device, PLAN_TUNED);
    runtime->dump = request->dump;
    return evaluator_copy(&(Evaluator){session->graph, runtime, session->inputs, session->input_values}, arena);
}
