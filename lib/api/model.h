/* A caller's model, and the variables that its functions share. */
#ifndef GTAPE_API_MODEL_H
#define GTAPE_API_MODEL_H

#include "api/operation.h"
#include "tensorflow/import/import.h"

struct gtape_model {
    Object object;
    const Model *model;
    gtape_tensor **variables;  /* each NULL until it is needed */
    HashMap variables_by_name; /* those that a caller has asked for */
    int64_t draw;              /* of their initializers */
};

/* The tensors for some of the model's variables. */
Handles model_variable_handles(gtape_model *model, Endpoints variables);

/* Those that the model's own gradient rules read, whether or not any output does. */
Endpoints variables_of_stored_rules(Arena *arena, const Model *model);

#endif
