/* The routine for a part of a model, and gradients of it. */
#ifndef GTAPE_API_PART_H
#define GTAPE_API_PART_H

#include "api/routine.h"
#include "session/formats.h"

/* Its inputs are the cuts: the function's inputs, then the variables that it reads. */
typedef struct ModelRoutine {
    Routine routine;
    const Model *model;
    TensorIds cuts;
    VECTOR(Tensor) forms; /* of the cuts */
    ModelPorts outputs;
    ModelPorts sources;
} ModelRoutine;

void build_model_part(const Routine *routine, const Use *use);

Values ports_imported(Importer *importer, Arena *arena, const ModelPorts *ports);

#endif
