/* Turns a request's rule settings into gradient rules, and finds the settings that would have no effect. */
#ifndef GTAPE_SESSION_RULES_H
#define GTAPE_SESSION_RULES_H

#include "model/model.h"
#include "session/request.h"

/* Returns a map from each setting's target to its Rule, as ImportOptions takes it. */
HashMap rules_from_settings(Arena *arena, const Catalog *catalog, const RuleSettings *settings);

/* Tells whether a name is an op type of gtape's or of a model format's. A rule for one is never a typing mistake. */
bool is_op_type(Arena *arena, const Catalog *catalog, const char *name);

/* Warns of a rule that cannot be applied to its target, and fails on a target that names nothing. Either would leave
 * the model's own rule in force without the user's knowing. */
void check_rule_keys(Arena *arena, const Model *model, const RuleSettings *settings);

#endif
