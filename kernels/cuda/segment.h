/* A segment is a run of commands and copies, with the values of all their operands. It is issued to the driver as a
 * whole. */
#ifndef GTAPE_KERNELS_CUDA_SEGMENT_H
#define GTAPE_KERNELS_CUDA_SEGMENT_H

#include "kernels/cuda/command.h"

/* A copy to or from the host of this many bytes repays the events that let it run beside the computing. */
enum { OVERLAPPED_BYTES = 256 << 10 };

typedef enum { COPY_WITHIN, COPY_ZEROS, COPY_UP, COPY_DOWN } CopyKind;

/* The host's end of a copy is pinned memory. */
typedef struct GpuCopy {
    CopyKind kind;
    void *to;
    const void *from;
    int64_t bytes;
} GpuCopy;

/* A range of addresses. The GPU's memory and pinned memory share one address space. */
typedef struct Extent {
    uint64_t start;
    uint64_t bytes;
} Extent;

#define ALL_MEMORY ((Extent){0, UINT64_MAX})

static inline bool extents_overlap(Extent a, Extent b) {
    return a.start < b.start + b.bytes && b.start < a.start + a.bytes;
}

static inline Extent copy_target(const GpuCopy *copy) {
    return (Extent){device_pointer(copy->to), copy->bytes};
}

/* It is empty for a copy of zeros. */
static inline Extent copy_source(const GpuCopy *copy) {
    return (Extent){device_pointer(copy->from), copy->from ? copy->bytes : 0};
}

/* Returns the memory that a command can reach through an operand, which is none for a number or the workspace. */
Extent operand_extent(const GpuOperand *operand, uint64_t value);

typedef struct SegmentEntry {
    const GpuCommand *command; /* This is NULL for a copy. */
    int first_value;           /* The values of the command's operands begin at this word. */
    GpuCopy copy;
    int ready_from; /* A download at the segment's end may begin once this many entries have run. */
} SegmentEntry;

typedef struct Segment {
    VECTOR(SegmentEntry) entries;
    VECTOR(uint64_t) words; /* Two segments do the same if and only if their words are equal. */
    void **arguments;       /* This has room for a pointer to each value of any one command. */
} Segment;

void issue_library_call(Gpu *gpu, const GpuCommand *command, const uint64_t *values);

/* Issues the entries one by one. Each large download at the end runs as soon as its source is complete. */
void segment_issue(Gpu *gpu, Segment *segment);

#endif
