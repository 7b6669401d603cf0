#include "kernels/cuda/queue.h"

#include "kernels/cuda/graphs.h"
#include "kernels/cuda/uploads.h"

/* A segment is long enough to repay the launch of its graph, and short enough that the GPU works while the host queues
 * the next. */
enum { LONG_SEGMENT = 128 };

typedef struct GpuQueue {
    Segment segment;
    int most_operands;
} GpuQueue;

void queue_open(Gpu *gpu) {
    gpu->queue = NEW(gpu->device.arena, GpuQueue);
}

/* Empties the queue first, so that nothing is issued twice after a failure. */
static void flush_by(Gpu *gpu, void (*issue)(Gpu *gpu, Segment *segment)) {
    Segment segment = gpu->queue->segment;
    gpu->queue->segment.entries.count = gpu->queue->segment.words.count = 0;
    if (gpu->has_lost_work) {
        fail_as(gpu->device.arena, FAILURE_OF_DEVICE, "CUDA failed earlier, and some of the GPU's work was lost");
    }
    if (segment.entries.count > 0) {
        const Origin *outer = set_origin(gpu->device.arena, NULL);
        gpu->has_lost_work = true;
        issue(gpu, &segment);
        gpu->has_lost_work = false;
        set_origin(gpu->device.arena, outer);
    }
}

void queue_flush(Gpu *gpu) {
    flush_by(gpu, issue_or_replay);
}

void queue_flush_if_long(Gpu *gpu) {
    if (gpu->queue->segment.entries.count >= LONG_SEGMENT) {
        queue_flush(gpu);
    }
}

static void flush_without_allocating(void *gpu) {
    flush_by(gpu_enter(gpu), segment_issue);
}

void queue_release(Gpu *gpu) {
    Context *context = arena_context(gpu->device.arena);
    Segment *segment = &gpu->queue->segment;
    if (segment->entries.count == 0) {
        return;
    }
    if (!gpu->has_lost_work && !attempt(context, flush_without_allocating, gpu)) {
        warn(gpu->device.arena, "%s", context->message);
        gpu->has_lost_work = true;
    }
    segment->entries.count = segment->words.count = 0;
}

static void add_entry(Gpu *gpu, SegmentEntry entry, uint64_t serial, const uint64_t *values, int count) {
    Arena *arena = gpu->device.arena;
    GpuQueue *queue = gpu->queue;
    Segment *segment = &queue->segment;
    if (count > queue->most_operands) {
        segment->arguments = NEW_ARRAY(arena, void *, count);
        queue->most_operands = count;
    }
    PUSH_DISCARDING(arena, &segment->words, serial);
    entry.first_value = segment->words.count;
    for (int i = 0; i < count; i++) {
        PUSH_DISCARDING(arena, &segment->words, values[i]);
    }
    PUSH_DISCARDING(arena, &segment->entries, entry);
}

void queue_copy(Gpu *gpu, GpuCopy copy) {
    const uint64_t values[] = {copy.kind, device_pointer(copy.to), device_pointer(copy.from), copy.bytes};
    if (copy.bytes == 0) {
        return;
    }
    uploads_await(gpu, copy_target(&copy));
    uploads_await(gpu, copy_source(&copy));
    add_entry(gpu, (SegmentEntry){.copy = copy}, 0, values, LENGTH(values));
}

void queue_command(Gpu *gpu, const GpuCommand *command, const uint64_t *values) {
    if (command->kind == COMMAND_COPY) {
        const void *from = command->operand_count > 1 ? device_address(values[1]) : NULL;
        queue_copy(gpu, (GpuCopy){from ? COPY_WITHIN : COPY_ZEROS, device_address(values[0]), from, command->size});
        return;
    }
    for (int i = 0; i < command->operand_count; i++) {
        uploads_await(gpu, operand_extent(&command->operands[i], values[i]));
    }
    if (command->kind == COMMAND_LIBRARY && command->call.is_immediate) {
        queue_flush(gpu);
        issue_library_call(gpu, command, values);
    } else {
        add_entry(gpu, (SegmentEntry){command}, command->serial, values, command->operand_count);
    }
}
