/* Lists of tensors: names, globs, exclusions and selectors. */
#ifndef GTAPE_CMD_SELECT_H
#define GTAPE_CMD_SELECT_H

#include "autodiff/tape.h"
#include "cmd/gtape/job.h"

/* Globs and selectors find float tensors among those that the job's outputs read. */
Choices select_tensors(const Job *job, const Strings *items, const char *option);

/* What to differentiate by, now watched. Without an inclusion that is @trainable, or @inputs where there are none. */
Choices select_sources(const Job *job, const Strings *items);

/* The trainable variables that the outputs do not read, less the sources and the exclusions among `items`. */
Strings unread_variables(const Job *job, const Choices *sources, const Strings *items);

_Noreturn void fail_as_unconnected(const Tape *tape, const Choice *source, const char *way_out);

#endif
