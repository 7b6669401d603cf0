/* The gradient rules that the configuration gives. */
#ifndef GTAPE_CMD_RULES_H
#define GTAPE_CMD_RULES_H

#include "cmd/gtape/commands.h"
#include "model/model.h"

/* A Rule by a node's name or an op's. */
Table configured_rules(const Invocation *call);

/* A rule for a name with a typo, or for a node that the importer takes apart, would leave the model's own in force, and
 * say nothing. */
void warn_of_idle_rules(const Invocation *call, const Model *model);

#endif
