/* Builds a model's tensors into a graph, with only the nodes that they need. */
#ifndef GTAPE_MODEL_IMPORT_H
#define GTAPE_MODEL_IMPORT_H

#include "model/model.h"

typedef struct Importer Importer;

/* With `widens`, every float becomes float64. */
Importer *importer_new(const Model *model, Graph *graph, bool widens);

/* Cuts the model at a tensor, before anything is imported. The value returned is an input of the graph. */
Value importer_cut(Importer *importer, Endpoint tensor, DType type, const Shape *shape);

/* The same for a graph that will be emitted: the tensor keeps its name, can be fed, and is `value` by default. */
void importer_cut_to_default(Importer *importer, Endpoint tensor, const Tensor *value, const Shape *shape);

Value importer_value(Importer *importer, Endpoint tensor);

/* NULL where importer_value would fail. */
Value importer_try(Importer *importer, Endpoint tensor);

/* NULL unless the tensor is in the graph already. */
Value importer_peek(const Importer *importer, Endpoint tensor);

/* The type that the nodes which read a tensor expect of it, or TYPE_NONE. */
DType importer_expected_type(const Importer *importer, Endpoint tensor);

#endif
