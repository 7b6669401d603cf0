/* Lists of tensors: names, globs, exclusions and selectors. */
#ifndef GTAPE_CMD_SELECT_H
#define GTAPE_CMD_SELECT_H

#include "cmd/gtape/job.h"

/* Globs and selectors find float tensors among those that the job's outputs read. */
Choices select_tensors(const Job *job, const Strings *items, const char *option);

/* What one glob or selector finds, which may be nothing. */
Choices expand_selector(const Job *job, const char *item, const char *option);

#endif
