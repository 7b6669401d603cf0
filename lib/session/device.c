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

Evaluator session_evaluator(const Session *session) {
    Arena *arena = session->arena;
    Device *device = open_chosen_device(arena, session->request->device, &session->request->observer);
    Runtime *runtime = runtime_new(arena, device, PLAN_TUNED);
    runtime->dump = session->request->dump;
    return evaluator_copy(&(Evaluator){session->graph, runtime, session->inputs, session->input_values}, arena);
}
