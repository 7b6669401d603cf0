/* A device runs steps: it has a kernel for each kind. */
#ifndef GTAPE_STEP_DEVICE_H
#define GTAPE_STEP_DEVICE_H

#include "step/step.h"

typedef struct Device Device;

/* A step that is ready to run, any number of times. */
typedef struct Launch {
    const Step *step;
    Device *device;
    void (*run)(const struct Launch *launch, char *workspace);
    const void *state;
    int64_t workspace_bytes; /* scratch memory for one run, aligned to a cache line */
} Launch;

/* Sets `run`, and `state` and `workspace_bytes` if it needs them. Buffers have no data yet. */
typedef void (*Kernel)(Arena *arena, Launch *launch);

struct Device {
    Arena *arena;
    Kernel kernels[STEP_KINDS];
    void *(*allocate)(size_t size); /* NULL when there is no memory */
    void (*release)(void *memory, size_t size);
    void (*commit)(Device *device, char *memory, size_t size); /* of fresh memory that will all be used */
};

static inline Launch device_prepare(Device *device, Arena *arena, const Step *step) {
    Launch launch = {.step = step, .device = device};
    device->kernels[step->kind](arena, &launch);
    return launch;
}

#endif
