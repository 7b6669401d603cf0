/* Finds a model's variables, and what its saver, collections and object graph say of them. */
#ifndef GTAPE_MODEL_VARIABLES_H
#define GTAPE_MODEL_VARIABLES_H

#include "model/model.h"

void find_variables(Model *model);

/* Once the checkpoint is open. */
void name_variables(Model *model);

#endif
