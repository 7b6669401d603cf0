#include "plan/runtime.h"

#include "base/system.h"
#include "base/text.h"

/* Size class 0 is for tensors whose memory is someone else's. */
enum { BORROWED = 0 };

/* Networks have fewer nodes, and are planned whole. */
enum { PIECE_NODES = 1 << 15 };

typedef struct Block {
    struct Block *next;
    char *memory;
    int64_t size;
} Block;

static void release_block(Runtime *runtime, Block *block) {
    if (block && block->memory) {
        runtime->device->release(block->memory, (size_t)block->size);
        runtime->held_bytes -= block->size;
        block->memory = NULL;
    }
}

static void release_blocks(void *resource) {
    Runtime *runtime = resource;
    for (Block *block = runtime->blocks; block; block = block->next) {
        release_block(runtime, block);
    }
}

Runtime *runtime_new(Arena *arena, Device *device, PlanStyle style) {
    Runtime *runtime = NEW(arena, Runtime);
    *runtime = (Runtime){.arena = arena, .device = device, .style = style, .piece_nodes = PIECE_NODES};
    arena_defer(arena, release_blocks, runtime);
    return runtime;
}

/* Adds a block to the front of the list, and returns its first cache line. */
static char *allocate(Runtime *runtime, int64_t bytes) {
    const int64_t needed = runtime->held_bytes + bytes + CACHE_LINE;
    if (needed > arena_context(runtime->arena)->settings.memory_limit) {
        fail_for_memory(runtime->arena, "the computation", needed, false);
    }
    Block *block = NEW(runtime->arena, Block);
    *block = (Block){runtime->blocks, runtime->device->allocate((size_t)bytes + CACHE_LINE), bytes + CACHE_LINE};
    if (!block->memory) {
        fail(runtime->arena, "out of memory: the system refused %s", byte_size_text(runtime->arena, (double)bytes));
    }
    runtime->device->commit(runtime->device, block->memory, (size_t)bytes);
    runtime->blocks = block;
    runtime->held_bytes += block->size;
    return block->memory + -(uintptr_t)block->memory % CACHE_LINE;
}

void runtime_release_scratch(Runtime *runtime) {
    release_block(runtime, runtime->scratch_block);
    runtime->scratch = NULL;
}

void runtime_reserve(Runtime *runtime, int64_t bytes) {
    if (bytes > runtime->scratch_bytes || !runtime->scratch) {
        runtime_release_scratch(runtime);
        runtime->scratch = allocate(runtime, bytes);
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

static Datum *take_datum(Runtime *runtime, int size_class) {
    Datum *datum = runtime->free_data[size_class];
    if (datum) {
        runtime->free_data[size_class] = datum->next_free;
    } else {
        datum = NEW(runtime->arena, Datum);
    }
    datum->holders = 1;
    datum->stamp = ++runtime->last_stamp;
    datum->size_class = size_class;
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

Datum *datum_new(Runtime *runtime, DType type, const Shape *shape) {
    const SizeClass size = size_class_of(type, shape);
    Datum *datum = take_datum(runtime, size.index);
    void *data = datum->tensor.data ? datum->tensor.data : allocate(runtime, size.bytes);
    datum->tensor = (Tensor){type, *shape, data};
    return datum;
}

int64_t runtime_bytes_with(const Runtime *runtime, int64_t scratch_bytes, const View *views, int count) {
    int64_t bytes = runtime->held_bytes +
                    (runtime->scratch ? most(scratch_bytes - runtime->scratch_bytes, 0) : scratch_bytes + CACHE_LINE);
    const Datum *unused[SIZE_CLASSES];
    memcpy(unused, runtime->free_data, sizeof unused);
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
    Datum *datum = take_datum(runtime, BORROWED);
    datum->tensor = *tensor;
    return datum;
}

Datum *datum_hold(Datum *datum) {
    if (datum) {
        datum->holders++;
    }
    return datum;
}

void datum_release(Runtime *runtime, Datum *datum) {
    while (datum && --datum->holders == 0) {
        Datum *base = datum->base;
        for (int64_t i = 0; datum->slots && i < datum->length; i++) {
            datum_release(runtime, slot_items(datum->slots)[i]);
        }
        datum_release(runtime, datum->slots);
        datum_release(runtime, datum->item);
        datum->slots = datum->base = datum->item = NULL;
        datum->next_free = runtime->free_data[datum->size_class];
        runtime->free_data[datum->size_class] = datum;
        datum = base;
    }
}
