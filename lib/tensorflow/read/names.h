/* The names that users have for a model's tensors. */
#ifndef GTAPE_TENSORFLOW_READ_NAMES_H
#define GTAPE_TENSORFLOW_READ_NAMES_H

#include "tensorflow/read/model.h"

/* The tensors that a name fits: a signature's key, else a variable, else a node, else the ending of a node's name in
 * a function that is called. */
Endpoints model_lookup(const Model *model, const char *name);

/* The one tensor that a name fits. Fails, with near names or the rivals, if there is none; `option` is for that. */
Endpoint model_find(const Model *model, const char *name, const char *option);

/* The same, but where a signature has one key for an input and an output, the output. */
Endpoint model_find_output(const Model *model, const char *name, const char *option);

/* The key of a signature's input, a variable's label, or else the node's whole name. */
const char *model_name(const Model *model, Endpoint tensor);

typedef VECTOR(Scope *) Scopes;

/* The graph, and every call in it that the chosen signature makes; with no signature, every call. */
Scopes model_scopes(const Model *model);

/* Those, and the functions of their loops and branches, whose tensors cannot be named. */
Scopes model_scopes_with_flow(const Model *model);

/* Whether a glob fits the name of a node, or in a function an ending of it. */
bool name_matches(const char *glob, const Scope *scope, const char *whole_name);

typedef struct Port {
    const char *name;
    Endpoint tensor;
    const Pb__TensorInfo *info; /* NULL unless a signature lists it */
} Port;

typedef VECTOR(Port) Ports;

bool ports_have(const Ports *ports, Endpoint tensor);

/* The signature's inputs, or else the placeholders. */
Ports model_inputs(const Model *model, bool with_defaults);

/* The signature's outputs; those of all signatures if none is chosen; else the graph's ends. */
Ports model_outputs(const Model *model);

/* As a signature states it, which may be a type that gtape lacks; else TYPE_NONE. */
DType port_type(const Port *port);

#endif
