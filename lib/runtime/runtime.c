#include "runtime/runtime.h"

#include "base/system.h"
#include "base/text.h"

/* Size class 0 is for tensors that do not own their memory. */
enum { BORROWED = 0 };

/* Longer stages are planned in chunks. Ordinary networks have fewer nodes than this, and are planned whole. */
enum { CHUNK_NODES = 1 << 15 };

/* Pinning memory is slow, so each allocation is as large as all before it together, within these bounds. */
enum { SMALLEST_PINNED = 64 << 10, LARGEST_PINNED = 32 << 20 };

/* Once there are many small tensors, as in a long loop, they are carved from slabs of huge pages. A page fault for each
 * small page would take longer, as would a GPU's allocation for each tensor. */
enum { SLAB_BYTES = 4 << 20, LARGEST_IN_SLAB = SLAB_BYTES / 16 };

typedef struct MemoryBlock {
    struct MemoryBlock *next;
    char *memory;
    int64_t size;
} MemoryBlock;

static void release_block(Runtime *runtime, MemoryBlock *block) {
    if (!block || !block->memory) {
        return;
    }
    if (runtime->home == ON_REMOTE) {
        runtime->device->remote->release(runtime->device, block->memory);
    } else {
        system_release(block->memory, (size_t)block->size);
    }
    block->memory = NULL;
}

static void release_blocks(void *resource) {
    Runtime *runtime = resource;
    for (MemoryBlock *block = runtime->blocks; block; block = block->next) {
        release_block(runtime, block);
    }
}

Runtime *runtime_new(Arena *arena, Device *device, PlanStyle style) {
    Runtime *runtime = NEW(arena, Runtime);
    *runtime = (Runtime){arena, device, device->remote ? ON_REMOTE : ON_HOST, style, CHUNK_NODES};
    arena_defer(arena, release_blocks, runtime);
    return runtime;
}

void runtime_expect_many_runs(Runtime *runtime) {
    enum { SHARE_OF_LIMIT = 32 }; /* Like the weights themselves, prepared ones are not counted against the limit. */
    if (runtime->home == ON_HOST) {
        runtime->device->room_for_weights = arena_context(runtime->arena)->settings.memory_limit / SHARE_OF_LIMIT;
    }
}

static void require_room(const Runtime *runtime, int64_t needed) {
    if (needed > arena_context(runtime->arena)->settings.memory_limit) {
        fail_for_memory(runtime->arena, "the computation", needed, false);
    }
}

static char *committed(const Runtime *runtime, char *memory, int64_t bytes) {
    if (runtime->device->commit) {
        runtime->device->commit(runtime->device, memory, (size_t)bytes);
    }
    return memory;
}

/* Adds a block to the front of the list, and returns its first address that is aligned to a cache line. */
static char *add_block(Runtime *runtime, int64_t bytes) {
    Device *device = runtime->device;
    const int64_t size = bytes + CACHE_LINE;
    MemoryBlock *block = NEW(runtime->arena, MemoryBlock);
    char *memory = device->remote ? device->remote->allocate(device, size) : system_allocate((size_t)size);
    if (!memory) {
        fail_as(runtime->arena, FAILURE_NO_MEMORY, "out of memory: the system refused %s",
                byte_size_text(runtime->arena, (double)bytes));
    }
    *block = (MemoryBlock){runtime->blocks, memory, size};
    runtime->blocks = block;
    return memory + -(uintptr_t)memory % CACHE_LINE;
}

static char *carve_from_slab(Runtime *runtime, int64_t bytes) {
    /* An odd number of cache lines spreads the tensors over the cache's sets. */
    bytes = round_up(bytes, CACHE_LINE) | CACHE_LINE;
    if (bytes > runtime->slab_bytes) {
        runtime->slab = committed(runtime, add_block(runtime, SLAB_BYTES - CACHE_LINE), SLAB_BYTES - CACHE_LINE);
        runtime->slab_bytes = SLAB_BYTES - CACHE_LINE;
    }
    runtime->slab_bytes -= bytes;
    return runtime->slab + runtime->slab_bytes;
}

static char *allocate_counted(Runtime *runtime, int64_t bytes, char *(*source)(Runtime *, int64_t)) {
    require_room(runtime, runtime->held_bytes + bytes + CACHE_LINE);
    char *memory = source(runtime, bytes);
    runtime->held_bytes += bytes + CACHE_LINE;
    return memory;
}

static char *allocate(Runtime *runtime, int64_t bytes) {
    const bool is_small = bytes <= LARGEST_IN_SLAB;
    runtime->small_bytes += is_small ? bytes : 0;
    const bool is_carved = is_small && runtime->small_bytes > SLAB_BYTES;
    return allocate_counted(runtime, bytes, is_carved ? carve_from_slab : add_block);
}

static char *allocate_pinned(Runtime *runtime, int64_t bytes) {
    bytes = round_up(bytes, CACHE_LINE);
    if (bytes > runtime->pinned_bytes) {
        /* Downloads must finish first, so that a failure below leaves no peer copy incomplete. */
        runtime->device->remote->wait(runtime->device);
        require_room(runtime, runtime->host_bytes + bytes);
        const int64_t pinned_bytes = max_i64(bytes, clamp(runtime->host_bytes, SMALLEST_PINNED, LARGEST_PINNED));
        runtime->pinned = runtime->device->remote->pin(runtime->arena, runtime->device, pinned_bytes);
        runtime->pinned_bytes = pinned_bytes;
    }
    runtime->host_bytes += bytes;
    runtime->pinned_bytes -= bytes;
    return runtime->pinned + runtime->pinned_bytes;
}

void runtime_release_scratch(Runtime *runtime) {
    runtime->held_bytes -= runtime->scratch ? runtime->scratch_block->size : 0;
    release_block(runtime, runtime->scratch_block);
    runtime->scratch = NULL;
}

void runtime_reserve(Runtime *runtime, int64_t bytes) {
    if (bytes > runtime->scratch_bytes || !runtime->scratch) {
        runtime_release_scratch(runtime);
        runtime->scratch = committed(runtime, allocate_counted(runtime, bytes, add_block), bytes);
        runtime->scratch_block = runtime->blocks;
        runtime->scratch_bytes = bytes;
    }
}

Cost *runtime_cost(Runtime *runtime, const Origin *origin) {
    const Origin owner = origin ? *origin : (Origin){"(results)", "", PASS_FORWARD};
    Cost *cost = hash_map_get(&runtime->costs_by_name[owner.pass], owner.name);
    if (!cost) {
        cost = NEW(runtime->arena, Cost);
        cost->origin = owner;
        hash_map_put(runtime->arena, &runtime->costs_by_name[owner.pass], owner.name, cost);
        PUSH(runtime->arena, &runtime->costs, cost);
    }
    return cost;
}

static RuntimeTensor *take_runtime_tensor(Runtime *runtime, MemorySide side, int size_class) {
    RuntimeTensor *value = runtime->free_tensors[side][size_class];
    if (value) {
        runtime->free_tensors[side][size_class] = value->next_free;
    } else {
        value = NEW(runtime->arena, RuntimeTensor);
        value->next_older = runtime->newest_tensor;
        runtime->newest_tensor = value;
    }
    value->holders = 1;
    value->version = ++runtime->last_version;
    value->size_class = size_class;
    value->side = side;
    return value;
}

typedef struct SizeClass {
    int index;
    int64_t bytes;
} SizeClass;

/* There are four size classes for each power of two, so less than a fifth of an allocation is wasted. */
static inline SizeClass size_class_of(DType type, const Shape *shape) {
    const int64_t bytes = max_i64(shape_count(shape) * type_size(type), CACHE_LINE);
    const int shift = 61 - __builtin_clzll((uint64_t)bytes);
    const int64_t quarters = ((bytes - 1) >> shift) + 1;
    return (SizeClass){4 * shift + (int)quarters - 4, quarters << shift};
}

static void release_memory_of(Runtime *runtime, RuntimeTensor *unused) {
    const char *data = unused->tensor.data;
    for (MemoryBlock *block = runtime->blocks; data && block; block = block->next) {
        if (block->memory && data >= block->memory && data < block->memory + CACHE_LINE) {
            runtime->held_bytes -= block->size;
            release_block(runtime, block);
            unused->tensor.data = NULL;
        }
    }
}

void runtime_trim(Runtime *runtime) {
    const int first = size_class_of(TYPE_UINT8, &SHAPE(HUGE_TENSOR_BYTES)).index;
    for (int size_class = first; size_class < SIZE_CLASSES; size_class++) {
        RuntimeTensor **unused = &runtime->free_tensors[runtime->home][size_class];
        for (; *unused; *unused = (*unused)->next_free) {
            release_memory_of(runtime, *unused);
        }
    }
}

void runtime_rewind(Runtime *runtime) {
    memset(runtime->free_tensors, 0, sizeof runtime->free_tensors);
    for (RuntimeTensor *value = runtime->newest_tensor; value; value = value->next_older) {
        if (value->holders == 0 && (value->tensor.data || value->size_class == BORROWED)) {
            value->next_free = runtime->free_tensors[value->side][value->size_class];
            runtime->free_tensors[value->side][value->size_class] = value;
        }
    }
}

RuntimeTensor *runtime_tensor_new(Runtime *runtime, MemorySide side, DType type, const Shape *shape) {
    const SizeClass size = size_class_of(type, shape);
    RuntimeTensor *value = take_runtime_tensor(runtime, side, size.index);
    void *data = value->tensor.data;
    if (!data) {
        data = side == runtime->home
                   ? committed(runtime, allocate(runtime, size.bytes), shape_count(shape) * type_size(type))
                   : allocate_pinned(runtime, size.bytes);
    }
    value->tensor = (Tensor){type, *shape, data};
    return value;
}

int64_t runtime_bytes_with(const Runtime *runtime, int64_t scratch_bytes, const View *views, int count) {
    int64_t bytes = runtime->held_bytes + (runtime->scratch ? max_i64(scratch_bytes - runtime->scratch_bytes, 0)
                                                            : scratch_bytes + CACHE_LINE);
    const RuntimeTensor *unused[SIZE_CLASSES];
    memcpy(unused, runtime->free_tensors[runtime->home], sizeof unused);
    for (int i = 0; i < count; i++) {
        const SizeClass size = size_class_of(view_type(views[i]), views[i].shape);
        if (unused[size.index]) {
            unused[size.index] = unused[size.index]->next_free;
        } else {
            /* The cap is past any memory limit, and prevents overflow. */
            bytes = min_i64(bytes + size.bytes + CACHE_LINE, 64 * MAX_ELEMENTS);
        }
    }
    return bytes;
}

RuntimeTensor *runtime_tensor_borrowing(Runtime *runtime, const Tensor *tensor) {
    RuntimeTensor *value = take_runtime_tensor(runtime, ON_HOST, BORROWED);
    value->tensor = *tensor;
    return value;
}

RuntimeTensor *runtime_tensor_within(Runtime *runtime, RuntimeTensor *whole, const Tensor *part) {
    RuntimeTensor *value = take_runtime_tensor(runtime, whole->side, BORROWED);
    value->tensor = *part;
    value->whole = runtime_tensor_hold(whole);
    return value;
}

RuntimeTensor *runtime_tensor_bare(Runtime *runtime, DType type, const Shape *shape) {
    RuntimeTensor *value = take_runtime_tensor(runtime, runtime->home, BORROWED);
    value->tensor = (Tensor){type, *shape, NULL};
    return value;
}

RuntimeTensor *runtime_tensor_reshaped(Runtime *runtime, RuntimeTensor *value, const Shape *shape) {
    RuntimeTensor *home = runtime_tensor_on(runtime, runtime->home, value);
    if (shape_equal(shape, &value->tensor.shape)) {
        return runtime_tensor_hold(value);
    }
    return runtime_tensor_within(runtime, home->whole ? home->whole : home,
                                 &(Tensor){home->tensor.type, *shape, home->tensor.data});
}

static bool is_sole_owner(const RuntimeTensor *value) {
    const RuntimeTensor *owner = value->whole ? value->whole : value;
    return value->holders == 1 && owner->holders == 1 && owner->size_class != BORROWED;
}

void runtime_tensor_own(Runtime *runtime, RuntimeTensor **value) {
    RuntimeTensor *old = *value;
    if (old->side == runtime->home && is_sole_owner(old)) {
        runtime_tensor_release(runtime, old->peer_copy);
        old->peer_copy = NULL;
        old->version = ++runtime->last_version;
        return;
    }
    const Tensor *from = &runtime_tensor_on(runtime, runtime->home, old)->tensor;
    RuntimeTensor *copy = runtime_tensor_new(runtime, runtime->home, from->type, &from->shape);
    runtime_copy(runtime, copy->tensor.data, from->data, (int64_t)tensor_bytes(from));
    *value = copy;
    runtime_tensor_release(runtime, old);
}

/* Starts to copy a tensor to the other side. A copy to the host is complete only after the device's next wait. */
static void begin_peer_copy(Runtime *runtime, RuntimeTensor *value) {
    const Tensor *tensor = &value->tensor;
    const Remote *remote = runtime->device->remote;
    if (!type_in(tensor->type, ANY_DATA)) {
        fail(runtime->arena, "%s takes no tensor of type %s", remote->name, type_name(tensor->type));
    }
    RuntimeTensor *peer_copy =
        runtime_tensor_new(runtime, value->side == ON_HOST ? ON_REMOTE : ON_HOST, tensor->type, &tensor->shape);
    (value->side == ON_HOST ? remote->upload : remote->download)(runtime->device, peer_copy->tensor.data, tensor->data,
                                                                 (int64_t)tensor_bytes(tensor));
    value->peer_copy = peer_copy;
}

RuntimeTensor *runtime_tensor_peer(Runtime *runtime, RuntimeTensor *value) {
    if (value->side == ON_REMOTE) {
        runtime_fetch(runtime, &value, 1);
    } else if (value->tensor.type == TYPE_VARIANT) {
        return value;
    } else if (!value->peer_copy) {
        begin_peer_copy(runtime, value);
    }
    return value->peer_copy;
}

void runtime_fetch(Runtime *runtime, RuntimeTensor *const *tensors, int count) {
    bool has_begun = false;
    for (int i = 0; i < count; i++) {
        if (tensors[i] && tensors[i]->side == ON_REMOTE && !tensors[i]->peer_copy) {
            begin_peer_copy(runtime, tensors[i]);
            has_begun = true;
        }
    }
    if (has_begun) {
        runtime->device->remote->wait(runtime->device);
    }
}

void runtime_copy(Runtime *runtime, void *to, const void *from, int64_t bytes) {
    runtime->copied_bytes += bytes;
    if (runtime->home == ON_REMOTE) {
        runtime->device->remote->copy(runtime->device, to, from, bytes);
    } else if (from) {
        memcpy(to, from, bytes);
    } else {
        memset(to, 0, bytes);
    }
}

RuntimeTensor *runtime_tensor_hold(RuntimeTensor *value) {
    if (value) {
        value->holders++;
    }
    return value;
}

static void let_go(RuntimeTensor *value, RuntimeTensor **unheld) {
    if (value && --value->holders == 0) {
        value->next_free = *unheld;
        *unheld = value;
    }
}

/* This uses a work list instead of recursion, since a loop can chain any number of list versions. */
void runtime_tensor_release(Runtime *runtime, RuntimeTensor *value) {
    RuntimeTensor *unheld = NULL;
    let_go(value, &unheld);
    while ((value = unheld)) {
        unheld = value->next_free;
        let_go(value->base, &unheld);
        let_go(value->peer_copy, &unheld);
        let_go(value->whole, &unheld);
        let_go(value->item, &unheld);
        let_go(value->row_ids, &unheld);
        let_go(value->slots, &unheld);
        for (int64_t i = value->slots ? value->length - 1 : -1; i >= 0; i--) {
            let_go(slot_items(value->slots)[i], &unheld);
        }
        value->slots = value->base = value->item = value->peer_copy = value->whole = value->row_ids = NULL;
        value->is_sparse = false;
        value->next_free = runtime->free_tensors[value->side][value->size_class];
        runtime->free_tensors[value->side][value->size_class] = value;
    }
}
