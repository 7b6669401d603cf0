/* The names that users have for a model's tensors. */
#ifndef GTAPE_TENSORFLOW_READ_NAMES_H
#define GTAPE_TENSORFLOW_READ_NAMES_H

#include "tensorflow/read/model.h"

/* The tensors that a name fits: a signature's key, else a variable, else a node, else the ending of a node's name in
 * a function that is called. */
Endpoints tf_lookup(const TfModel *model, const char *name);

/* The outputs of the chosen signature that have this key. */
Endpoints tf_lookup_output(const TfModel *model, const char *name);

/* The names that are worth suggesting after a misspelled one. */
Strings tf_suggested_names(const TfModel *model);

/* The key of a signature's input, a variable's label, or else the node's whole name. */
const char *tf_tensor_name(const TfModel *model, Endpoint tensor);

typedef VECTOR(Scope *) Scopes;

/* The graph, and every call in it that the chosen signature makes; with no signature, every call. */
Scopes model_scopes(const TfModel *model);

/* Those, and the functions of their loops and branches, whose tensors cannot be named. */
Scopes model_scopes_with_flow(const TfModel *model);

/* Whether a glob fits the name of a node, or in a function an ending of it. */
bool name_matches(const char *glob, const Scope *scope, const char *whole_name);

typedef struct TfPort {
    const char *name;
    Endpoint tensor;
    const Pb__TensorInfo *info; /* NULL unless a signature lists it */
} TfPort;

typedef VECTOR(TfPort) TfPorts;

/* The signature's inputs, or else the placeholders. */
TfPorts tf_inputs(const TfModel *model, bool with_defaults);

/* The signature's outputs; those of all signatures if none is chosen; else the graph's ends. */
TfPorts tf_outputs(const TfModel *model);

/* As a signature states it, which may be a type that gtape lacks; else TYPE_NONE. */
DType port_type(const TfPort *port);

#endif
