/* The interface between plans and hardware. A device has a table of kernels, one for each kind of step, and states its
 * limits. The planner knows nothing else about it. */
#ifndef GTAPE_STEP_DEVICE_H
#define GTAPE_STEP_DEVICE_H

#include "step/step.h"

typedef struct Device Device;

/* A step that is ready to run, any number of times. */
typedef struct Launch {
    const Step *step;
    Device *device;
    /* `run` is NULL on a remote device, which runs whole sequences instead. */
    void (*run)(const struct Launch *launch, char *workspace);
    const void *state;
    int64_t workspace_bytes; /* One run needs this much scratch memory, aligned to a cache line. */
    bool runs_on_host;       /* A remote device leaves the step to the host. */
    const char *lacks;       /* The step would run faster with this library, which is missing or cannot be used. */
} Launch;

/* Prepares a launch: sets `run`, and `state` and `workspace_bytes` if it needs them. The buffers have no data yet. */
typedef void (*Kernel)(Arena *arena, Launch *launch);

/* Launches that a remote device runs as a whole. */
typedef struct Sequence Sequence;

/* The extra operations of a remote device, which is one whose memory the host cannot address, such as a GPU. Its work
 * is queued, and is done in order. */
typedef struct Remote {
    const char *name;
    int64_t capacity;    /* Plans may use this many bytes of its memory. */
    int64_t total_bytes; /* This is all its memory, which unlike the free part is the same in every run. */
    Device *host;
    void *(*allocate)(Device *device, int64_t bytes);
    void (*release)(Device *device, void *memory);
    /* Allocates page-locked host memory, which the arena owns. */
    char *(*pin)(Arena *arena, Device *device, int64_t bytes);
    /* Reads `from` before it returns, so the caller may reuse that memory. */
    void (*upload)(Device *device, void *to, const void *from, int64_t bytes);
    /* Copies to pinned memory. The copy is complete only after `wait`. */
    void (*download)(Device *device, void *to, const void *from, int64_t bytes);
    /* Copies within the device, or writes zeros if `from` is NULL. */
    void (*copy)(Device *device, void *to, const void *from, int64_t bytes);
    void (*wait)(Device *device);
    /* Moves the constants that the launches read to the device, and points their buffers there. */
    Sequence *(*load)(Arena *arena, Device *device, const Launch *launches, int count);
    /* Runs a sequence. If `seconds` is not NULL, it waits for each launch and records how long that took. */
    void (*run)(Sequence *sequence, char *workspace, double *seconds);
} Remote;

/* What a device's kernels can and cannot do, so that the planner need not know which device it plans for. A device that
 * sets none of these is asked for everything that step.h allows. */
typedef struct DeviceLimits {
    bool matmul_lacks_epilogue;     /* A matmul cannot add a third input to its result. */
    bool matmul_has_one_batch_axis; /* A further batch axis costs one launch for each of its indices. */
    bool remat_goes_through_memory; /* A rematerialized value is stored and read back, instead of staying in a cache. */
    bool lacks_resampling;          /* A resampling must be made of a gather or a scatter, and a map. */
    bool fourier_needs_rows;        /* A Fourier step must have an `inner` of 1. */
    TypeSet narrow_factors;         /* A matmul can take both factors in one of these 16-bit types. */
    TypeSet narrow_convolutions;    /* A convolution that is not depthwise can have all its operands in one of these. */
    int64_t attention_block;        /* A block of attention should have this many queries, if this is not 0. */
} DeviceLimits;

struct Device {
    Arena *arena;
    /* STEP_BATCH_TILES and STEP_ATTENTION are optional, since plans can do without them. */
    Kernel kernels[STEP_KINDS];
    /* Faults in the pages of fresh memory that will all be used. This may be NULL. */
    void (*commit)(Device *device, char *memory, size_t size);
    const Remote *remote; /* This is NULL for the CPU. */
    DeviceLimits limits;
    int64_t room_for_weights; /* Plans may still spend this many bytes on constants that are ready to multiply. */
};

/* Takes from that room, if there is enough. */
static inline bool device_spares(Device *device, int64_t bytes) {
    const bool has_room = bytes <= device->room_for_weights;
    device->room_for_weights -= has_room ? bytes : 0;
    return has_room;
}

static inline bool device_has_kernel(const Device *device, StepKind kind) {
    return device->kernels[kind] != NULL;
}

static inline Launch device_prepare(Device *device, Arena *arena, const Step *step) {
    Launch launch = {.step = step, .device = device};
    device->kernels[step->kind](arena, &launch);
    return launch;
}

#endif
