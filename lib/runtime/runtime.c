#include "runtime/runtime.h"

#include "base/system.h"
#include "base/text.h"

/* Size class 0 is for tensors whose memory is someone else's. */
enum { BORROWED = 0 };

/* Networks have fewer nodes, and are planned whole. */
enum { PIECE_NODES = 1 << 15 };

/* Pinning memory takes long, so it is done a chunk at a time, each as large as all before it, within these. */
enum { SMALLEST_CHUNK = 64 << 10, LARGEST_CHUNK = 32 << 20 };

/* Small tensors share huge pages once there are many, as a loop's are: a fault for each small page takes longer. */
enum { SLAB_BYTES = 4 << 20, LARGEST_IN_SLAB = SLAB_BYTES / 16 };

typedef struct Block {
    struct Block *next;
    char *memory;
    int64_t size;
} Block;

static void release_block(Runtime *runtime, Block *block) {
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
    for (Block *block = runtime->blocks; block; block = block->next) {
        release_block(runtime, block);
    }
}

Runtime *runtime_new(Arena *arena, Device *device, PlanStyle style) {
    Runtime *runtime = NEW(arena, Runtime);
    *runtime = (Runtime){arena, device, device->remote ? ON_REMOTE : ON_HOST, style, PIECE_NODES};
    arena_defer(arena, release_blocks, runtime);
    return runtime;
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

/* Adds a block to the front of the list, and returns its first cache line. */
static char *add_block(Runtime *runtime, int64_t bytes) {
    Device *device = runtime->device;
    const int64_t size = bytes + CACHE_LINE;
    Block *block = NEW(runtime->arena, Block);
    char *memory = device->remote ? device->remote->allocate(device, size) : system_allocate((size_t)size);
    if (!memory) {
        fail_as(runtime->arena, FAILURE_NO_MEMORY, "out of memory: the system refused %s",
                byte_size_text(runtime->arena, (double)bytes));
    }
    *block = (Block){runtime->blocks, memory, size};
    runtime->blocks = block;
    return memory + -(uintptr_t)memory % CACHE_LINE;
}

static char *carve_from_slab(Runtime *runtime, int64_t bytes) {
    bytes = round_up(bytes, CACHE_LINE) | CACHE_LINE; /* an odd number of lines, to spread over the cache's sets */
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
    const bool is_small = runtime->home == ON_HOST && bytes <= LARGEST_IN_SLAB;
    runtime->small_bytes += is_small ? bytes : 0;
    const bool is_carved = is_small && runtime->small_bytes > SLAB_BYTES;
    return allocate_counted(runtime, bytes, is_carved ? carve_from_slab : add_block);
}

static char *allocate_away(Runtime *runtime, int64_t bytes) {
    bytes = round_up(bytes, CACHE_LINE);
    if (bytes > runtime->pinned_bytes) {
        runtime->device->remote->wait(runtime->device); /* so that a refusal leaves no twin incomplete */
        require_room(runtime, runtime->away_bytes + bytes);
        const int64_t chunk = most(bytes, clamp(runtime->away_bytes, SMALLEST_CHUNK, LARGEST_CHUNK));
        runtime->pinned = runtime->device->remote->pin(runtime->arena, runtime->device, chunk);
        runtime->pinned_bytes = chunk;
    }
    runtime->away_bytes += bytes;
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
    Cost *cost = table_get(&runtime->costs_by_name[owner.pass], owner.name);
    if (!cost) {
        cost = NEW(runtime->arena, Cost);
        cost->origin = owner;
        table_put(runtime->arena, &runtime->costs_by_name[owner.pass], owner.name, cost);
        PUSH(runtime->arena, &runtime->costs, cost);
    }
    return cost;
}

static Datum *take_datum(Runtime *runtime, Side side, int size_class) {
    Datum *datum = runtime->free_data[side][size_class];
    if (datum) {
        runtime->free_data[side][size_class] = datum->next_free;
    } else {
        datum = NEW(runtime->arena, Datum);
    }
    datum->holders = 1;
    datum->stamp = ++runtime->last_stamp;
    datum->size_class = size_class;
    datum->side = side;
    return datum;
}

typedef struct SizeClass {
    int index;
    int64_t bytes;
} SizeClass;

/* Four classes to each power of two. */
static inline SizeClass size_class_of(DType type, const Shape *shape) {
    const int64_t bytes = most(shape_count(shape) * type_size(type), CACHE_LINE);
    const int shift = 61 - __builtin_clzll((uint64_t)bytes);
    const int64_t quarters = ((bytes - 1) >> shift) + 1;
    return (SizeClass){4 * shift + (int)quarters - 4, quarters << shift};
}

Datum *datum_new(Runtime *runtime, Side side, DType type, const Shape *shape) {
    const SizeClass size = size_class_of(type, shape);
    Datum *datum = take_datum(runtime, side, size.index);
    void *data = datum->tensor.data;
    if (!data) {
        data = side == runtime->home
                   ? committed(runtime, allocate(runtime, size.bytes), shape_count(shape) * type_size(type))
                   : allocate_away(runtime, size.bytes);
    }
    datum->tensor = (Tensor){type, *shape, data};
    return datum;
}

int64_t runtime_bytes_with(const Runtime *runtime, int64_t scratch_bytes, const View *views, int count) {
    int64_t bytes = runtime->held_bytes +
                    (runtime->scratch ? most(scratch_bytes - runtime->scratch_bytes, 0) : scratch_bytes + CACHE_LINE);
    const Datum *unused[SIZE_CLASSES];
    memcpy(unused, runtime->free_data[runtime->home], sizeof unused);
    for (int i = 0; i < count; i++) {
        const SizeClass size = size_class_of(view_type(views[i]), views[i].shape);
        if (unused[size.index]) {
            unused[size.index] = unused[size.index]->next_free;
        } else {
            bytes = least(bytes + size.bytes + CACHE_LINE, 64 * MAX_ELEMENTS); /* past any limit, yet no overflow */
        }
    }
    return bytes;
}

Datum *datum_borrowing(Runtime *runtime, const Tensor *tensor) {
    Datum *datum = take_datum(runtime, ON_HOST, BORROWED);
    datum->tensor = *tensor;
    return datum;
}

Datum *datum_within(Runtime *runtime, Datum *whole, const Tensor *part) {
    Datum *datum = datum_borrowing(runtime, part);
    datum->whole = datum_hold(whole);
    return datum;
}

/* A twin on the host is complete after the device's next wait. */
static void begin_twin(Runtime *runtime, Datum *datum) {
    const Tensor *tensor = &datum->tensor;
    const Remote *remote = runtime->device->remote;
    if (!type_in(tensor->type, PLAIN_DATA)) {
        fail(runtime->arena, "%s takes no tensor of type %s", remote->name, type_name(tensor->type));
    }
    Datum *twin = datum_new(runtime, datum->side == ON_HOST ? ON_REMOTE : ON_HOST, tensor->type, &tensor->shape);
    (datum->side == ON_HOST ? remote->upload : remote->download)(runtime->device, twin->tensor.data, tensor->data,
                                                                 (int64_t)tensor_bytes(tensor));
    datum->twin = twin;
}

Datum *datum_twin(Runtime *runtime, Datum *datum) {
    if (datum->side == ON_REMOTE) {
        runtime_fetch(runtime, &datum, 1);
    } else if (datum->tensor.type == TYPE_VARIANT) {
        return datum;
    } else if (!datum->twin) {
        begin_twin(runtime, datum);
    }
    return datum->twin;
}

void runtime_fetch(Runtime *runtime, Datum *const *data, int count) {
    bool has_begun = false;
    for (int i = 0; i < count; i++) {
        if (data[i] && data[i]->side == ON_REMOTE && !data[i]->twin) {
            begin_twin(runtime, data[i]);
            has_begun = true;
        }
    }
    if (has_begun) {
        runtime->device->remote->wait(runtime->device);
    }
}

void runtime_copy(Runtime *runtime, void *to, const void *from, int64_t bytes) {
    if (runtime->home == ON_REMOTE) {
        runtime->device->remote->copy(runtime->device, to, from, bytes);
    } else if (from) {
        memcpy(to, from, bytes);
    } else {
        memset(to, 0, bytes);
    }
}

Datum *datum_hold(Datum *datum) {
    if (datum) {
        datum->holders++;
    }
    return datum;
}

static void let_go(Datum *datum, Datum **unheld) {
    if (datum && --datum->holders == 0) {
        datum->next_free = *unheld;
        *unheld = datum;
    }
}

/* Without recursion, since a loop can chain lists without end. */
void datum_release(Runtime *runtime, Datum *datum) {
    Datum *unheld = NULL;
    let_go(datum, &unheld);
    while ((datum = unheld)) {
        unheld = datum->next_free;
        let_go(datum->base, &unheld);
        let_go(datum->twin, &unheld);
        let_go(datum->whole, &unheld);
        let_go(datum->item, &unheld);
        let_go(datum->slots, &unheld);
        for (int64_t i = datum->slots ? datum->length - 1 : -1; i >= 0; i--) {
            let_go(slot_items(datum->slots)[i], &unheld);
        }
        datum->slots = datum->base = datum->item = datum->twin = datum->whole = NULL;
        datum->next_free = runtime->free_data[datum->side][datum->size_class];
        runtime->free_data[datum->side][datum->size_class] = datum;
    }
}
