/* A rule may be for a node that only some models of a batch have. */
#ifndef GTAPE_CMD_SURVEY_H
#define GTAPE_CMD_SURVEY_H

#include "cmd/gtape/check.h"

/* Marks each rule whose key some model has, in any shard. The checks refuse the others. */
void survey_rules(const Invocation *call, const CheckOrders *orders);

#endif
