#include "kernels/cuda/constants.h"

#include "base/system.h"
#include "kernels/cuda/memory.h"

#include <string.h>

/* Constants of this size are shared among plans. Smaller ones are uploaded together, in one block for each plan. */
enum { SHARED_FROM_BYTES = 256 << 10 };

typedef struct HostConstant {
    const void *data;
    int64_t bytes;
} HostConstant;

/* A shared copy is keyed by the host address of its original. That is safe, since a constant outlives its plans. */
typedef struct SharedConstant {
    HostConstant original;
    Gpu *gpu;
    void *copy;
    int holders;
} SharedConstant;

static void release_shared(void *resource) {
    SharedConstant *shared = resource;
    if (--shared->holders == 0 && shared->copy) {
        gpu_release(&shared->gpu->device, shared->copy);
        shared->copy = NULL;
    }
}

static void *shared_copy(Arena *arena, Gpu *gpu, HostConstant original) {
    SharedConstant *shared = hash_map_find(&gpu->constants, &original, sizeof original);
    if (!shared) {
        shared = CLONE(gpu->device.arena, SharedConstant, (&(SharedConstant){original, gpu}));
        hash_map_store(gpu->device.arena, &gpu->constants, &shared->original, sizeof original, shared);
    }
    shared->holders++;
    arena_defer(arena, release_shared, shared);
    if (!shared->copy) {
        shared->copy = gpu_allocate(&gpu->device, original.bytes);
        gpu_upload(&gpu->device, shared->copy, original.data, original.bytes);
    }
    return shared->copy;
}

typedef VECTOR(Buffer *) ConstantBuffers;

static ConstantBuffers constants_of(Arena *arena, const Launch *launches, int count) {
    ConstantBuffers constants = {0};
    HashMap seen = {0};
    for (const Launch *launch = launches; launch < launches + count; launch++) {
        for (int i = 0; i < launch->step->input_count; i++) {
            Buffer *buffer = launch->step->inputs[i].buffer;
            if (buffer->kind == BUFFER_CONSTANT && !hash_map_find(&seen, &buffer->id, sizeof buffer->id)) {
                hash_map_store(arena, &seen, &buffer->id, sizeof buffer->id, buffer);
                PUSH(arena, &constants, buffer);
            }
        }
    }
    return constants;
}

static int64_t bytes_in_block(const Buffer *buffer) {
    return buffer_bytes(buffer) < SHARED_FROM_BYTES ? round_up(buffer_bytes(buffer), CACHE_LINE) : 0;
}

void move_constants(Arena *arena, Gpu *gpu, const Launch *launches, int count) {
    Arena *scratch = arena_child(arena);
    const ConstantBuffers constants = constants_of(scratch, launches, count);
    int64_t block_bytes = 0;
    for (int i = 0; i < constants.count; i++) {
        block_bytes += bytes_in_block(constants.items[i]);
    }
    char *packed = arena_array(scratch, block_bytes, 1);
    char *block = block_bytes ? gpu_allocate_in(arena, gpu, block_bytes) : NULL;
    for (int64_t i = 0, used = 0; i < constants.count; i++) {
        Buffer *buffer = constants.items[i];
        if (buffer_bytes(buffer) >= SHARED_FROM_BYTES) {
            buffer->data = shared_copy(arena, gpu, (HostConstant){buffer->data, buffer_bytes(buffer)});
        } else if (buffer_bytes(buffer) > 0) {
            memcpy(packed + used, buffer->data, buffer_bytes(buffer));
            buffer->data = block + used;
            used += bytes_in_block(buffer);
        } else {
            buffer->data = NULL;
        }
    }
    gpu_upload(&gpu->device, block, packed, block_bytes);
    arena_free(scratch);
}
