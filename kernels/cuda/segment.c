#include "kernels/cuda/segment.h"

Extent operand_extent(const GpuOperand *operand, uint64_t value) {
    if (operand->kind == IN_BUFFER) {
        return (Extent){value - operand->value, buffer_bytes(operand->buffer)};
    }
    return operand->kind == THE_ALARM ? (Extent){value, sizeof(Alarm)} : (Extent){0};
}

static void issue_copy(Gpu *gpu, const GpuCopy *copy, CUstream stream) {
    switch (copy->kind) {
    case COPY_WITHIN:
        DRIVE(gpu, cuMemcpyDtoDAsync_v2, device_pointer(copy->to), device_pointer(copy->from), copy->bytes, stream);
        break;
    case COPY_ZEROS:
        DRIVE(gpu, cuMemsetD8Async, device_pointer(copy->to), 0, copy->bytes, stream);
        break;
    case COPY_UP:
        DRIVE(gpu, cuMemcpyHtoDAsync_v2, device_pointer(copy->to), copy->from, copy->bytes, stream);
        break;
    case COPY_DOWN:
        DRIVE(gpu, cuMemcpyDtoHAsync_v2, copy->to, device_pointer(copy->from), copy->bytes, stream);
    }
}

void issue_library_call(Gpu *gpu, const GpuCommand *command, const uint64_t *values) {
    void *addresses[MOST_LIBRARY_OPERANDS] = {0};
    for (int i = 0; i < command->operand_count; i++) {
        addresses[i] = device_address(values[i]);
    }
    command->call.function(gpu, command->call.parameters, addresses);
}

static void issue_entry(Gpu *gpu, const Segment *segment, const SegmentEntry *entry) {
    const GpuCommand *command = entry->command;
    uint64_t *values = segment->words.items + entry->first_value;
    if (!command) {
        issue_copy(gpu, &entry->copy, gpu->stream);
    } else if (command->kind == COMMAND_LIBRARY) {
        issue_library_call(gpu, command, values);
    } else {
        for (int i = 0; i < command->operand_count; i++) {
            segment->arguments[i] = &values[i];
        }
        DRIVE(gpu, cuLaunchKernel, command->kernel->function, (unsigned)command->size, 1, 1, BLOCK_THREADS, 1, 1, 0,
              gpu->stream, segment->arguments, NULL);
    }
}

static bool copy_touches(const GpuCopy *copy, Extent extent) {
    return extents_overlap(copy_target(copy), extent) || extents_overlap(copy_source(copy), extent);
}

static bool must_precede(const Segment *segment, const SegmentEntry *entry, const GpuCopy *download) {
    if (!entry->command) {
        return copy_touches(download, copy_target(&entry->copy)) || copy_touches(download, copy_source(&entry->copy));
    }
    bool touches = false;
    for (int i = 0; i < entry->command->operand_count; i++) {
        touches |= copy_touches(
            download, operand_extent(&entry->command->operands[i], segment->words.items[entry->first_value + i]));
    }
    return touches;
}

/* Returns how many entries come before the downloads at the end, and sets when each of those may begin. */
static int schedule_downloads(Segment *segment) {
    SegmentEntry *entries = segment->entries.items;
    int work = segment->entries.count;
    while (work > 0 && !entries[work - 1].command && entries[work - 1].copy.kind == COPY_DOWN) {
        work--;
    }
    for (SegmentEntry *download = entries + work; download < entries + segment->entries.count; download++) {
        download->ready_from = work;
        while (download->copy.bytes >= OVERLAPPED_BYTES && download->ready_from > 0 &&
               !must_precede(segment, &entries[download->ready_from - 1], &download->copy)) {
            download->ready_from--;
        }
    }
    return work;
}

void segment_issue(Gpu *gpu, Segment *segment) {
    const SegmentEntry *entries = segment->entries.items;
    const SegmentEntry *end = entries + segment->entries.count;
    const int work = schedule_downloads(segment);
    bool has_forked = false;
    for (int at = 0; at < work; at++) {
        for (const SegmentEntry *download = entries + work; download < end; download++) {
            if (download->ready_from == at) {
                gpu_order_streams(gpu, gpu->stream, gpu->copy_stream);
                issue_copy(gpu, &download->copy, gpu->copy_stream);
                has_forked = true;
            }
        }
        issue_entry(gpu, segment, &entries[at]);
    }
    for (const SegmentEntry *download = entries + work; download < end; download++) {
        if (download->ready_from == work) {
            issue_copy(gpu, &download->copy, gpu->stream);
        }
    }
    if (has_forked) {
        gpu_order_streams(gpu, gpu->copy_stream, gpu->stream);
    }
}
