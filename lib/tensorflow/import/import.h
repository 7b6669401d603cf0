/* Builds a model's tensors into a graph, with only the nodes that they need. Calls are inlined, variables become
 * values, and both encodings of control flow become loops and branches. */
#ifndef GTAPE_TENSORFLOW_IMPORT_IMPORT_H
#define GTAPE_TENSORFLOW_IMPORT_IMPORT_H

#include "ops/catalog.h"
#include "tensorflow/read/names.h"

typedef struct Importer Importer;

typedef struct ImportOptions {
    bool widens;      /* every float becomes float64 */
    bool is_computed; /* the graph will be run, not emitted: defaults hold, and a branch may wait to fail until taken */
    bool is_quiet;    /* no warnings */
    HashMap rules;    /* a Rule by a node's name or an op's */
    bool draws_weights; /* random initializers serve */
} ImportOptions;

Importer *importer_new(const Model *model, Graph *graph, const ImportOptions *options);

/* Cuts the model at a tensor, before anything is imported. The value returned is an input of the graph. */
Value importer_cut(Importer *importer, Endpoint tensor, DType type, const Shape *shape);

/* The same, with a value of the graph in the tensor's place. */
void importer_cut_to_value(Importer *importer, Endpoint tensor, Value value);

/* The same for a graph that will be emitted: the tensor keeps its name, can be fed, and is `value` by default. */
void importer_cut_to_default(Importer *importer, Endpoint tensor, const Tensor *value, const Shape *shape);

/* Two tensors may have one value, as a call's result and what its function returns. This gives a tensor its own, as
 * it needs to be watched or held. It comes before anything is imported. */
void importer_isolate(Importer *importer, Endpoint tensor);

/* The same for what some names and globs fit. Those that fit nothing are passed over. */
void importer_isolate_names(Importer *importer, const Strings *names);

/* Whether anything that was imported assigns to a variable. */
bool importer_has_assigned(const Importer *importer);

/* Of a variable, the value that it starts with. */
Value importer_value(Importer *importer, Endpoint tensor);

/* NULL where importer_value would fail. */
Value importer_try(Importer *importer, Endpoint tensor);

typedef struct Imported {
    Endpoint tensor;
    Value value;
} Imported;

typedef VECTOR(Imported) ImportedTensors;

/* The first output of each node so far that lies in no loop or branch, each cut, and each variable that was read. */
ImportedTensors importer_tensors(const Importer *importer);

/* What the model says of a tensor's type and shape without building it: TYPE_NONE and an unknown rank if nothing. */
Tensor importer_declared(const Importer *importer, Endpoint tensor);

/* A rule that is a graph with the placeholders x0..., y0... and dy0..., and the outputs dx0.... */
const Rule *rule_of_graph(const Model *model);

/* The ops that the importer takes apart itself, which are in no catalog. NULL past the last. */
const char *structural_op(int index, OpKind *kind);

/* Whether one of those ops has an attribute of this name. */
bool is_structural_attr(const char *name);

/* The ops that gtape lacks and some tensors need, each once. */
Strings unsupported_ops(const Model *model, const Ports *outputs);

#endif
