#include "kernels/cuda/uploads.h"

#include "kernels/cuda/memory.h"
#include "kernels/cuda/queue.h"

enum { SLOTS = 8, SLOT_BYTES = 4 << 20, BYTES_FOR_A_THREAD = 256 << 10 };

typedef struct UploadSlot {
    char *pinned;
    CUevent arrival;
    Extent target; /* This is empty once the computing waits for the arrival. */
} UploadSlot;

typedef struct UploadRing {
    UploadSlot slots[SLOTS];
    int next;
    bool is_under_way;
} UploadRing;

static UploadSlot *free_slot(Gpu *gpu) {
    UploadRing *ring = gpu->uploads;
    UploadSlot *slot = &ring->slots[ring->next];
    if (!slot->arrival) {
        slot->pinned = gpu_pin(gpu->device.arena, &gpu->device, SLOT_BYTES);
        slot->arrival = gpu_new_event(gpu);
    } else {
        DRIVE(gpu, cuEventSynchronize, slot->arrival);
    }
    ring->next = (ring->next + 1) % SLOTS;
    return slot;
}

/* Several threads fill a slot, since one thread's memcpy is slower than the bus. */
void upload_beside(Gpu *gpu, void *to, const void *from, int64_t bytes) {
    if (!gpu->uploads) {
        gpu->uploads = NEW(gpu->device.arena, UploadRing);
    }
    queue_flush(gpu); /* Earlier work may still read what the target held before. */
    gpu_order_streams(gpu, gpu->stream, gpu->copy_stream);
    for (int64_t done = 0; done < bytes; done += SLOT_BYTES) {
        const int64_t size = min_i64(bytes - done, SLOT_BYTES);
        UploadSlot *slot = free_slot(gpu);
        pool_copy(gpu->pool, ceil_div(size, BYTES_FOR_A_THREAD), slot->pinned, (const char *)from + done, size);
        slot->target = (Extent){device_pointer(to) + done, size};
        DRIVE(gpu, cuMemcpyHtoDAsync_v2, slot->target.start, slot->pinned, size, gpu->copy_stream);
        DRIVE(gpu, cuEventRecord, slot->arrival, gpu->copy_stream);
        gpu->uploads->is_under_way = true;
    }
}

void uploads_await(Gpu *gpu, Extent memory) {
    UploadRing *ring = gpu->uploads;
    if (!ring || !ring->is_under_way) {
        return;
    }
    bool remains = false;
    for (UploadSlot *slot = ring->slots; slot < ring->slots + SLOTS; slot++) {
        if (extents_overlap(slot->target, memory)) {
            queue_flush(gpu);
            DRIVE(gpu, cuStreamWaitEvent, gpu->stream, slot->arrival, 0);
            slot->target = (Extent){0};
        }
        remains |= slot->target.bytes > 0;
    }
    ring->is_under_way = remains;
}
