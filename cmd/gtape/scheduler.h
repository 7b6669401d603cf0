/* The place that a scheduler or a launcher has given this process. */
#ifndef GTAPE_CMD_SCHEDULER_H
#define GTAPE_CMD_SCHEDULER_H

#include "base/arena.h"

typedef struct Rank {
    int64_t index; /* from 0 */
    int64_t count;
} Rank;

/* Among all the processes of a Slurm array, a Slurm step or an MPI launch, as the environment has it. Fails if that
 * gives none, or one that could leave work undone. */
Rank scheduled_rank(Arena *arena);

#endif
