/* The gradient rules that the configuration gives. */
#ifndef GTAPE_CMD_RULES_H
#define GTAPE_CMD_RULES_H

#include "cmd/gtape/commands.h"
#include "model/model.h"

/* A Rule by a node's name or an op's. */
HashMap configured_rules(const Invocation *call);

/* Of gtape's or of TensorFlow's. */
bool is_op_type(const Invocation *call, const char *name);

/* Warns of a rule for a node that takes none, and fails on a key that names nothing. Either would leave the model's own
 * rule in force. */
void check_rule_keys(const Invocation *call, const Model *model);

#endif
