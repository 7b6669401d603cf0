/* Finds the variables that a SavedModel's stored gradient rules capture. */
#ifndef GTAPE_TENSORFLOW_READ_RULE_VARIABLES_H
#define GTAPE_TENSORFLOW_READ_RULE_VARIABLES_H

#include "tensorflow/read/model.h"

Endpoints variables_of_stored_rules(Arena *arena, const TfModel *model);

#endif
