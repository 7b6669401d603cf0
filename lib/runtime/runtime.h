/* The runtime holds what all plans on one device share: the scratch arena, a caching allocator for the tensors that
 * pass between plans, the settings of the planner, and the profile. */
#ifndef GTAPE_RUNTIME_RUNTIME_H
#define GTAPE_RUNTIME_RUNTIME_H

#include "base/hash_map.h"
#include "passes/pipeline.h"

typedef enum {
    PLAN_TUNED,
    PLAN_PLAIN, /* Nothing is merged, simplified or fused. Tests use this as the reference for PLAN_TUNED. */
} PlanStyle;

/* Which memory a tensor is in. When the device is the CPU, every tensor is on the host. */
typedef enum { ON_HOST, ON_REMOTE, SIDES } MemorySide;

/* A reference-counted tensor or list. When its last reference is released, its memory is kept for the next tensor of
 * about the same size. */
typedef struct RuntimeTensor {
    Tensor tensor;
    uint64_t version; /* No earlier runtime tensor had this number. */
    int holders;
    int size_class;
    MemorySide side;
    struct RuntimeTensor *peer_copy; /* This is a copy on the other side, or NULL until one is needed. */
    struct RuntimeTensor *whole;     /* If this is set, the tensor's memory is a part of that tensor's. */
    struct RuntimeTensor *next_free;
    struct RuntimeTensor *next_older;
    /* The fields below are for a list (list.h), whose `tensor` is a variant with the shape of the elements. A list
     * either has `slots`, the array of its elements, or equals the list `base` except for `item` at `index`. */
    int64_t length;
    struct RuntimeTensor *slots;
    struct RuntimeTensor *base;
    struct RuntimeTensor *item;
    int64_t index;
    /* A sparse tensor (sparse.h) has no memory yet. It is the sum of its terms, of which `item` is the first. A term
     * adds its own `item` to the rows `row_ids`, and its `base` is the next term. */
    bool is_sparse;
    struct RuntimeTensor *row_ids;
    const Origin *origin; /* A term's ids are checked late, and a bad one is blamed on this. */
} RuntimeTensor;

/* An entry of the profile: what the steps for one of the user's nodes cost, in the forward or the backward pass. */
typedef struct Cost {
    Origin origin;
    double seconds;
    int64_t bytes;     /* One run writes this many bytes. */
    bool runs_on_host; /* A remote device left some of these steps to the host. */
    const char *lacks; /* This is what one of their launches lacks, or NULL. */
} Cost;

typedef VECTOR(Cost *) Costs;

struct FlowCall;

/* A hook that is called after each call that a loop or a branch makes to one of its functions. */
typedef struct CallWatcher {
    void (*watch)(void *argument, const struct FlowCall *call);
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

/* Owns the strings that host ops make in one run of a program. They are released together, when it next runs. */
typedef struct StringPool {
    Arena *owner;
    Arena *arena; /* This is NULL while there are none. */
    int64_t bytes;
} StringPool;

enum { SIZE_CLASSES = 4 * 64 };

typedef struct Runtime {
    Arena *arena;
    Device *device;
    MemorySide home; /* Plans compute on this side. */
    PlanStyle style;
    int chunk_nodes; /* A stage with more nodes than this is planned in chunks. */
    Eagerness eagerness;
    bool is_profiling;
    struct Holds *holds; /* This is NULL unless the outputs of StopGradient are being recorded or frozen. */
    StringPool *strings; /* This belongs to the running program, and serves those nested in it too. */
    CallWatcher watcher;
    DumpHook dump;
    Costs costs;
    HashMap costs_by_name[2]; /* This is indexed by `Pass`. */
    char *scratch;            /* All plans share this memory, which is aligned to a cache line. */
    int64_t scratch_bytes;
    int64_t held_bytes;   /* This counts the scratch and every runtime tensor on the home side. */
    int64_t host_bytes;   /* This counts the tensors on the host when the device is remote. */
    char *pinned;         /* Those host tensors are carved from this pinned memory. */
    int64_t pinned_bytes; /* This much of `pinned` is left. */
    int64_t small_bytes;  /* This counts the small tensors on the home side. */
    char *slab;           /* Small tensors are carved from this block once there are many. */
    int64_t slab_bytes;   /* This much of `slab` is left. */
    int64_t copied_bytes; /* `runtime_copy` has written this much so far. */
    uint64_t last_version;
    struct RowKernels *row_kernels;
    struct MemoryBlock *blocks;
    struct MemoryBlock *scratch_block;
    RuntimeTensor *newest_tensor;
    RuntimeTensor *free_tensors[SIDES][SIZE_CLASSES];
} Runtime;

Runtime *runtime_new(Arena *arena, Device *device, PlanStyle style);

/* Lets later plans spend some memory on weights that are ready to multiply, which pays only over several runs. */
void runtime_expect_many_runs(Runtime *runtime);

static inline PassOptions runtime_pass_options(const Runtime *runtime) {
    return (PassOptions){.optimizes = runtime->style == PLAN_TUNED,
                         .may_tile_batches = device_has_kernel(runtime->device, STEP_BATCH_TILES),
                         .may_block_attention = device_has_kernel(runtime->device, STEP_ATTENTION),
                         .eagerness = runtime->eagerness,
                         .weight_folder = runtime->device->room_for_weights ? runtime->device : NULL};
}

/* Makes `scratch` at least this large. That may move it, and does not keep its contents. */
void runtime_reserve(Runtime *runtime, int64_t bytes);
void runtime_release_scratch(Runtime *runtime);

/* The memory of a tensor this large matters more than the time to get it again. */
enum { HUGE_TENSOR_BYTES = 128 << 20 };

/* Gives the system back the unused tensors of that size. */
void runtime_trim(Runtime *runtime);

/* Puts the unused tensors back in the order in which they were made. A run that repeats the one before then finds every
 * tensor at the same address, and a GPU can replay its graphs. */
void runtime_rewind(Runtime *runtime);

/* Returns what `held_bytes` would be with this much scratch, and with a new runtime tensor for each of the views. */
int64_t runtime_bytes_with(const Runtime *runtime, int64_t scratch_bytes, const View *views, int count);

Cost *runtime_cost(Runtime *runtime, const Origin *origin);

/* Each of these returns a tensor with one reference, which is the caller's. The contents of a new tensor are
 * arbitrary. */
RuntimeTensor *runtime_tensor_new(Runtime *runtime, MemorySide side, DType type, const Shape *shape);
RuntimeTensor *runtime_tensor_borrowing(Runtime *runtime, const Tensor *tensor);
RuntimeTensor *runtime_tensor_within(Runtime *runtime, RuntimeTensor *whole, const Tensor *part);

/* Returns a tensor on the home side that has a type and a shape, but no memory. */
RuntimeTensor *runtime_tensor_bare(Runtime *runtime, DType type, const Shape *shape);

/* Returns the same elements in another shape, on the home side, and without a copy. */
RuntimeTensor *runtime_tensor_reshaped(Runtime *runtime, RuntimeTensor *value, const Shape *shape);

/* Replaces the caller's reference with one to an equal tensor on the home side, which the caller may change in place.
 * That is a copy only if something else can still read the memory. */
void runtime_tensor_own(Runtime *runtime, RuntimeTensor **value);

/* Returns the peer copy, which is made if need be, and lives as long as the tensor. A list is returned as it is, since
 * each of its elements moves by itself. */
RuntimeTensor *runtime_tensor_peer(Runtime *runtime, RuntimeTensor *value);

static inline RuntimeTensor *runtime_tensor_on(Runtime *runtime, MemorySide side, RuntimeTensor *value) {
    return value->side == side ? value : runtime_tensor_peer(runtime, value);
}

static inline const Tensor *host_tensor(Runtime *runtime, RuntimeTensor *value) {
    return &runtime_tensor_on(runtime, ON_HOST, value)->tensor;
}

/* Brings several tensors to the host, and waits for the device only once. */
void runtime_fetch(Runtime *runtime, RuntimeTensor *const *tensors, int count);

/* Copies between tensors on the home side, or writes zeros if `from` is NULL. */
void runtime_copy(Runtime *runtime, void *to, const void *from, int64_t bytes);

/* Returns the elements in a list's `slots`. An element that was never set is NULL, and so is everything past the list's
 * length. */
static inline RuntimeTensor **slot_items(const RuntimeTensor *slots) {
    return slots->tensor.data;
}

/* These add and remove a reference. Both accept NULL. */
RuntimeTensor *runtime_tensor_hold(RuntimeTensor *value);
void runtime_tensor_release(Runtime *runtime, RuntimeTensor *value);

#endif
