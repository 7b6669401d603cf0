/* The passes from lowered steps to a schedule, in the order in which they run. */
#ifndef GTAPE_PASSES_PASSES_H
#define GTAPE_PASSES_PASSES_H

#include "step/layout.h"
#include "step/lowering.h"

/* Drops the steps that no output and no requirement depends on. */
void prune_steps(Lowering *l);

/* These two take the maps as they were lowered, of one instruction each. */
void unroll_short_axes(Lowering *l);
void fuse_matmul_epilogues(Lowering *l);

typedef enum {
    FUSE_FREELY,
    FUSE_SPARINGLY, /* for a plan that is short of memory: steps keep their order, and hold few operands at once */
} Fusion;

/* Computes a map inside the maps that read it, if it has one reader or costs less than a store. */
void fuse_producers(Lowering *l, Fusion fusion);

/* The steps before the peak of memory are cut into `count` segments, of which the first `recomputed` run twice. */
typedef struct Segments {
    int count;
    int rematerialized;
} Segments;

#define NO_SEGMENTS ((Segments){1, 0})

/* Only for a plan that does not fit. It leaves `l` as it is, and shares its buffers. */
Lowering remat_checkpoints(Arena *arena, const Lowering *l, Segments segments);

/* Moves on to a choice that recomputes more, and may need less memory. False when none is left. */
bool next_segments(const Lowering *l, Segments *segments);

/* Joins maps of one shape that share operands into one pass over memory. */
void fuse_siblings(Lowering *l, Fusion fusion);

typedef enum {
    FOR_GAIN,
    EAGERLY, /* whatever it costs, so that tests reach it with small tensors */
} Eagerness;

/* Where the values that wait for the backward pass overflow the cache, drops those that are cheap to have again. */
void remat_cheap_values(Lowering *l, Eagerness eagerness);

enum { MOST_BATCH_TILES = 128 };

/* Turns runs of steps on large tensors into steps that take a slice of the batch at a time. */
void tile_batches(Lowering *l, Eagerness eagerness);

typedef enum {
    RESULTS_APART,
    RESULTS_SHARE_BLOCK, /* they lie in one block, where scratch buffers use the room of those that are not written yet
                          */
} ResultPlacement;

MemoryLayout assign_buffers(const Lowering *l, ResultPlacement placement);

#endif
