/* Looks through all the models of a batch for the targets of the configured rules, since a rule may be meant for a node
 * that only some of them have. */
#ifndef GTAPE_CMD_SURVEY_H
#define GTAPE_CMD_SURVEY_H

#include "cmd/gtape/check.h"

/* Sets `is_in_batch` for each rule whose target some model has, in any shard. The checks refuse the other rules. */
void survey_rules(const Invocation *call, const CheckTasks *tasks);

#endif
