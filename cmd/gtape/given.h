/* The upstream gradients and tangents that options give. */
#ifndef GTAPE_CMD_GIVEN_H
#define GTAPE_CMD_GIVEN_H

#include "cmd/gtape/job.h"

/* For each output, what --grad-ys gives it, or NULL. */
Value *given_upstream(Job *job);

/* For each source, what the option's arguments give it, or NULL. */
Value *given_tangents(Job *job, const Choices *sources, const Strings *arguments, const char *option);

#endif
