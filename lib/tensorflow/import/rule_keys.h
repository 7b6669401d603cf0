/* Finds what the key of a configured gradient rule names in a model: a node, an op type or a function. */
#ifndef GTAPE_TENSORFLOW_IMPORT_RULE_KEYS_H
#define GTAPE_TENSORFLOW_IMPORT_RULE_KEYS_H

#include "tensorflow/read/model.h"

RuleKeyMatch tf_match_rule_key(const TfModel *model, const char *key);

/* Lists the names of the nodes in the graph and in all of its functions, whether or not the signature calls those. */
Strings tf_node_names(const TfModel *model);

#endif
