/* The results of the rows of --each, stacked or added up. */
#ifndef GTAPE_CMD_GATHERING_H
#define GTAPE_CMD_GATHERING_H

#include "cmd/gtape/commands.h"

typedef struct Gathering Gathering;

/* `results` are those of one row, and give the names, types and shapes. */
Gathering *gathering_new(const Invocation *call, const NamedTensors *results, int64_t rows);

/* Row 0 starts afresh. */
void gathering_add(Gathering *gathering, const NamedTensors *results, int64_t row);

/* Replaces each result with what has been gathered. */
void gathering_finish(const Gathering *gathering, NamedTensors *results);

#endif
