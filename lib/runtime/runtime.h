/* What the plans on one device share: the arena of scratch memory, the tensors between them, and the profile. */
#ifndef GTAPE_RUNTIME_RUNTIME_H
#define GTAPE_RUNTIME_RUNTIME_H

#include "base/hash_map.h"
#include "passes/pipeline.h"

typedef enum {
    PLAN_TUNED,
    PLAN_PLAIN, /* one step for each op, with nothing merged, simplified or fused; tests compare the two */
} PlanStyle;

/* Whose memory a tensor is in. With the CPU as the device, all are the host's. */
typedef enum { ON_HOST, ON_REMOTE, SIDES } MemorySide;

/* A counted tensor. When the last holder lets go, its memory waits for the next tensor of about that size. */
typedef struct RuntimeTensor {
    Tensor tensor;
    uint64_t version; /* that no earlier runtime tensor had */
    int holders;
    int size_class;
    MemorySide side;
    struct RuntimeTensor *peer_copy; /* a copy on the other side, once one was needed */
    struct RuntimeTensor *whole;     /* NULL, or what its memory is part of */
    struct RuntimeTensor *next_free;
    /* A list, whose tensor is a variant with the elements' shape, is one of two things. It has `slots`, an array of
     * its elements; or it is `base` with `item` at `index`. */
    int64_t length;
    struct RuntimeTensor *slots;
    struct RuntimeTensor *base;
    struct RuntimeTensor *item;
    int64_t index;
} RuntimeTensor;

/* What the steps of one user's node cost in one pass. */
typedef struct Cost {
    Origin origin;
    double seconds;
    int64_t bytes;   /* written in one run */
    bool falls_back; /* a remote device left some of it to the CPU */
} Cost;

typedef VECTOR(Cost *) Costs;

struct Call;

/* Is told of each call that a loop or a branch makes. */
typedef struct CallWatcher {
    void (*watch)(void *argument, const struct Call *call);
    void *argument;
} CallWatcher;

/* Receives text about a computation as it is compiled. Either function may be NULL, and then that text is not made.
 * The text ends in a newline, and lasts only for the call. */
typedef struct DumpHook {
    /* Gets what a new program needs of its graph (graph/print.h), including the functions of loops and branches. */
    void (*on_graph)(void *argument, const char *text);
    /* Gets the steps of each new plan (step/print.h), before they first run. A cached plan is not reported again. */
    void (*on_plan)(void *argument, const char *text);
    void *argument;
} DumpHook;

enum { SIZE_CLASSES = 4 * 64 };

typedef struct Runtime {
    Arena *arena;
    Device *device;
    MemorySide home; /* where plans compute */
    PlanStyle style;
    int chunk_nodes; /* a longer stage is planned in pieces */
    Eagerness eagerness;
    bool is_profiling;
    struct Holds *holds; /* NULL unless stopped values are being recorded or held */
    CallWatcher watcher;
    DumpHook dump;
    Costs costs;
    HashMap costs_by_name[2]; /* for each pass */
    char *scratch;            /* aligned to a cache line */
    int64_t scratch_bytes;
    int64_t held_bytes;   /* at home: the scratch and every runtime tensor */
    int64_t host_bytes;   /* on the host, beside a remote device */
    char *pinned;         /* the latest chunk that those come from, and */
    int64_t pinned_bytes; /* how much of it is left */
    int64_t small_bytes;  /* of the small data at home */
    char *slab;           /* the latest block that those come from, and */
    int64_t slab_bytes;   /* how much of it is left */
    uint64_t last_version;
    struct MemoryBlock *blocks;
    struct MemoryBlock *scratch_block;
    RuntimeTensor *free_tensors[SIDES][SIZE_CLASSES];
} Runtime;

Runtime *runtime_new(Arena *arena, Device *device, PlanStyle style);

static inline PassOptions runtime_pass_options(const Runtime *runtime) {
    return (PassOptions){.optimizes = runtime->style == PLAN_TUNED,
                         .may_tile_batches = device_has_kernel(runtime->device, STEP_BATCH_TILES),
                         .eagerness = runtime->eagerness};
}

/* Makes `scratch` at least this large. It may move. */
void runtime_reserve(Runtime *runtime, int64_t bytes);
void runtime_release_scratch(Runtime *runtime);

/* What `held_bytes` would be with that much scratch, and with a new runtime tensor like each of the views. */
int64_t runtime_bytes_with(const Runtime *runtime, int64_t scratch_bytes, const View *views, int count);

Cost *runtime_cost(Runtime *runtime, const Origin *origin);

/* Each of these has one holder: the caller. A new runtime tensor's contents are arbitrary. */
RuntimeTensor *runtime_tensor_new(Runtime *runtime, MemorySide side, DType type, const Shape *shape);
RuntimeTensor *runtime_tensor_borrowing(Runtime *runtime, const Tensor *tensor);
RuntimeTensor *runtime_tensor_within(Runtime *runtime, RuntimeTensor *whole, const Tensor *part);

/* The runtime tensor, or its twin, which lasts as long. A list is its own twin. */
RuntimeTensor *runtime_tensor_peer(Runtime *runtime, RuntimeTensor *value);

static inline RuntimeTensor *runtime_tensor_on(Runtime *runtime, MemorySide side, RuntimeTensor *value) {
    return value->side == side ? value : runtime_tensor_peer(runtime, value);
}

static inline const Tensor *host_tensor(Runtime *runtime, RuntimeTensor *value) {
    return &runtime_tensor_on(runtime, ON_HOST, value)->tensor;
}

/* Brings many to the host with one wait. */
void runtime_fetch(Runtime *runtime, RuntimeTensor *const *tensors, int count);

/* Between tensors at home. From NULL, zeros. */
void runtime_copy(Runtime *runtime, void *to, const void *from, int64_t bytes);

/* The elements in a list's `slots`. One that was never set is NULL, and so is all past the list's length. */
static inline RuntimeTensor **slot_items(const RuntimeTensor *slots) {
    return slots->tensor.data;
}

/* Both take NULL. */
RuntimeTensor *runtime_tensor_hold(RuntimeTensor *value);
void runtime_tensor_release(Runtime *runtime, RuntimeTensor *value);

#endif
