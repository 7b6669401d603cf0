/* Values for the inputs that a check was not fed. */
#ifndef GTAPE_CMD_DRAW_H
#define GTAPE_CMD_DRAW_H

#include "cmd/gtape/job.h"

/* The job's rig, with a random value for each placeholder that `needed` reads. The sizes that are unknown, and the
 * ranges, are the first under which those values can be computed and have no NaN. */
Rig rig_with_drawn_inputs(const Job *job, Values needed);

#endif
