/* Defines the handle of a model, which holds the variables that all of its functions share. */
#ifndef GTAPE_API_MODEL_H
#define GTAPE_API_MODEL_H

#include "api/operation.h"
#include "session/formats.h"

struct gtape_model {
    Object object;
    const Model *model;
    /* There is one for each of the model's variables, which is NULL until it is needed. */
    gtape_tensor **variables;
    HashMap variables_by_name; /* It has the variables that a caller has asked for by name. */
    int64_t nonce;             /* The random nonce of the variables' initializers. */
};

/* Returns the handles of some of the model's variables, and initializes those that have not been needed before. */
Handles model_variable_handles(gtape_model *model, TensorIds variables);

#endif
