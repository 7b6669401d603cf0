/* A device runs steps: it has a kernel for each kind. */
#ifndef GTAPE_STEP_DEVICE_H
#define GTAPE_STEP_DEVICE_H

#include "step/step.h"

typedef struct Device Device;

/* A step that is ready to run, any number of times. */
typedef struct Launch {
    const Step *step;
    Device *device;
    void (*run)(const struct Launch *launch, char *workspace); /* NULL on a remote device */
    const void *state;
    int64_t workspace_bytes; /* scratch memory for one run, aligned to a cache line */
    bool falls_back;         /* a remote device leaves it to the CPU */
} Launch;

/* Sets `run`, and `state` and `workspace_bytes` if it needs them. Buffers have no data yet. */
typedef void (*Kernel)(Arena *arena, Launch *launch);

/* Launches that a remote device runs as a whole. */
typedef struct Sequence Sequence;

/* What a device has whose memory the host cannot touch. Its work is queued, and is done in order. */
typedef struct Remote {
    const char *name;
    int64_t capacity; /* bytes */
    Device *host;
    void *(*allocate)(Device *device, int64_t bytes);
    void (*release)(Device *device, void *memory);
    char *(*pin)(Arena *arena, Device *device, int64_t bytes); /* the host's memory, which the arena owns */
    void (*upload)(Device *device, void *to, const void *from, int64_t bytes);   /* reads `from` at once */
    void (*download)(Device *device, void *to, const void *from, int64_t bytes); /* to pinned memory, by `wait` */
    void (*copy)(Device *device, void *to, const void *from, int64_t bytes);     /* from NULL, zeros */
    void (*wait)(Device *device);
    /* Moves the constants that the launches read to the device, and points their buffers there. */
    Sequence *(*load)(Arena *arena, Device *device, const Launch *launches, int count);
    /* With `seconds`, it waits for each launch and tells how long that took. */
    void (*run)(Sequence *sequence, char *workspace, double *seconds);
    /* Prepares a step that the device has no kernel for. The launch downloads the inputs, runs the kernel of `host`,
     * and uploads the outputs. The operands must be dense. */
    Kernel prepare_on_host;
} Remote;

/* What a device's kernels cannot do, so that the planner need not know which device it plans for. A device that sets
 * none of these is asked for everything that step.h allows. */
typedef struct DeviceLimits {
    bool matmul_lacks_epilogue;     /* A matmul cannot add a third input to its result. */
    bool matmul_has_one_batch_axis; /* A further batch axis costs one launch for each of its indices. */
    bool remat_goes_through_memory; /* A rematerialized value is stored and read back, instead of staying in a cache. */
} DeviceLimits;

struct Device {
    Arena *arena;
    Kernel kernels[STEP_KINDS];
    void (*commit)(Device *device, char *memory, size_t size); /* of fresh memory that will all be used; or NULL */
    const Remote *remote;                                      /* NULL for the CPU */
    DeviceLimits limits;
};

static inline bool device_has_kernel(const Device *device, StepKind kind) {
    return device->kernels[kind] != NULL;
}

/* Whether the host runs this kind of step in the middle of a remote device's work. */
static inline bool device_leaves_to_host(const Device *device, StepKind kind) {
    return device->remote && !device_has_kernel(device, kind);
}

static inline Launch device_prepare(Device *device, Arena *arena, const Step *step) {
    Launch launch = {.step = step, .device = device, .falls_back = device_leaves_to_host(device, step->kind)};
    (launch.falls_back ? device->remote->prepare_on_host : device->kernels[step->kind])(arena, &launch);
    return launch;
}

#endif
