/* A caller's model, and the variables that its functions share. */
#ifndef GTAPE_API_MODEL_H
#define GTAPE_API_MODEL_H

#include "api/operation.h"
#include "session/formats.h"

struct gtape_model {
    Object object;
    const Model *model;
    gtape_tensor **variables;  /* each NULL until it is needed */
    HashMap variables_by_name; /* those that a caller has asked for */
    int64_t draw;              /* of their initializers */
};

/* The tensors for some of the model's variables. */
Handles model_variable_handles(gtape_model *model, TensorIds variables);

#endif
