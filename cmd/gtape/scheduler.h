/* Finds the rank that a scheduler or a launcher has given this process, for `--shard auto`. */
#ifndef GTAPE_CMD_SCHEDULER_H
#define GTAPE_CMD_SCHEDULER_H

#include "base/arena.h"

typedef struct Rank {
    int64_t index; /* It is counted from 0. */
    int64_t count;
} Rank;

/* Reads from the environment where this process stands among those of a Slurm array, a Slurm step or an MPI launch. It
 * fails if there is no rank, or if following the rank could leave some work undone. */
Rank scheduled_rank(Arena *arena);

#endif
