/* Starts the worker processes of `gtape check`, hands them their assignments, and gathers their answers. */
#ifndef GTAPE_CMD_CREW_H
#define GTAPE_CMD_CREW_H

#include "cmd/gtape/worker.h"

/* An assignment, and what came of it. */
typedef struct CrewJob {
    CheckAssignment assignment;
    bool is_done; /* The fields that follow are valid only then. */
    CheckEnding ending;
    const char *report;
    int fatal_signal; /* It is the signal that ended the worker before it had answered, or else 0. */
} CrewJob;

typedef struct Crew Crew;

/* Returns a crew with room for `size` workers, which start when they are needed. None outlives the arena. */
Crew *crew_new(Arena *arena, const WorkerSetup *setup, int size);

/* Returns the number of jobs that are assigned and not yet done. */
int crew_busy_count(const Crew *crew);

/* Gives the job to an idle worker, or else to a new one. Fewer than `size` jobs must be under way. */
void crew_assign(Crew *crew, CrewJob *job);

/* Waits until some worker has said more or has ended, which may leave its job done. */
void crew_listen(Crew *crew);

/* Ends all workers, and waits until their memory is free. */
void crew_dismiss(Crew *crew);

#endif
