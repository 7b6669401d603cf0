/* Builds a model's tensors into a graph, with only the nodes that they need. Calls are inlined, variables become
 * values, and both encodings of control flow become loops and branches. */
#ifndef GTAPE_TENSORFLOW_IMPORT_IMPORT_H
#define GTAPE_TENSORFLOW_IMPORT_IMPORT_H

#include "model/importer.h"
#include "ops/catalog.h"
#include "tensorflow/read/names.h"

typedef struct TfImporter TfImporter;

TfImporter *tf_importer_new(const TfModel *model, Graph *graph, const ImportOptions *options);

/* Cuts the model at a tensor, before anything is imported. The value returned is an input of the graph. */
Value tf_importer_cut(TfImporter *importer, Endpoint tensor, DType type, const Shape *shape);

/* The same, with a value of the graph in the tensor's place. */
void tf_importer_cut_to_value(TfImporter *importer, Endpoint tensor, Value value);

/* The same for a graph that will be emitted: the tensor keeps its name, can be fed, and is `value` by default. */
void tf_importer_cut_to_default(TfImporter *importer, Endpoint tensor, const Tensor *value, const Shape *shape);

/* Two tensors may have one value, as a call's result and what its function returns. This gives a tensor its own, as
 * it needs to be watched or held. It comes before anything is imported. */
void tf_importer_isolate(TfImporter *importer, Endpoint tensor);

/* The same for each tensor that a glob fits. */
void tf_importer_isolate_glob(TfImporter *importer, const char *glob);

/* Whether anything that was imported assigns to a variable. */
bool tf_importer_has_assigned(const TfImporter *importer);

/* Of a variable, the value that it starts with. */
Value tf_importer_value(TfImporter *importer, Endpoint tensor);

/* NULL where tf_importer_value would fail. */
Value tf_importer_try(TfImporter *importer, Endpoint tensor);

/* What the model says of a tensor's type and shape without building it: TYPE_NONE and an unknown rank if nothing. */
Tensor tf_importer_declared(const TfImporter *importer, Endpoint tensor);

/* A rule that is a graph with the placeholders x0..., y0... and dy0..., and the outputs dx0.... */
const Rule *rule_of_graph(const TfModel *model);

/* The ops that the importer takes apart itself, which are in no catalog. NULL past the last. */
const char *structural_op(int index, OpKind *kind);

/* Whether an op is one of those. */
bool tf_is_structural(const char *op);

/* Whether one of those ops has an attribute of this name. */
bool is_structural_attr(const char *name);

/* The ops that gtape lacks and some tensors need, each once. */
Strings tf_unsupported_ops(const TfModel *model, const TfPorts *outputs);

#endif
