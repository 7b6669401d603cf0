/* A model as its files have it: nodes, functions, variables and signatures, not yet checked or built. */
#ifndef GTAPE_TENSORFLOW_READ_MODEL_H
#define GTAPE_TENSORFLOW_READ_MODEL_H

#include "base/text.h"
#include "model/model.h"
#include "proto/saved.pb-c.h"
#include "tensorflow/read/checkpoint.h"

/* The attribute that marks the results of a graph that gtape emitted. TensorFlow passes over it. */
#define RESULT_MARK "_gtape_result"

/* The nodes of the graph, or of one function. */
typedef struct Body {
    const Pb__Function *function; /* NULL for the graph */
    Pb__Node **nodes;
    int node_count;
    bool is_indexed;
    HashMap by_name;
    HashMap arguments;
    struct Frames *frames; /* found at their first use */
} Body;

/* One use of a body: the graph, or a call in it, or a call in that. Every tensor has a name in one scope. */
typedef struct Scope {
    Body *body;
    struct Scope *parent;
    int call; /* the parent's node */
    int depth;
    const char *prefix; /* of its nodes' names */
    HashMap children;
} Scope;

/* An input of a node, within its body. */
typedef struct Edge {
    int node;   /* or NO_NODE, or ARGUMENT */
    int output; /* or CONTROL, for one that only orders two nodes; of an ARGUMENT, its position */
} Edge;

enum { NO_NODE = -1, ARGUMENT = -2, CONTROL = -1 };

/* One of the model's tensors. A variable is the output of its node. */
typedef struct Endpoint {
    Scope *scope; /* NULL for no tensor */
    int node;
    int output;
} Endpoint;

typedef VECTOR(Endpoint) Endpoints;

/* How a saver takes a variable from a checkpoint. */
typedef struct Restoration {
    const char *key;      /* NULL if it does not */
    const char *slice;    /* as checkpoint_read takes it */
    bool reshapes;        /* to the variable's shape */
    bool casts;           /* to its type */
    const char *obstacle; /* why gtape cannot do the same, or NULL */
} Restoration;

typedef struct Variable {
    int node;
    const char *name;  /* as Python has it; several may share one */
    const char *label; /* the name, or the path where that is shared */
    const char *path;  /* its key in the checkpoint, without the ending; else its node's name */
    Restoration restoration;
    int initializer; /* the node that first assigns to it, or NO_NODE */
    int object;      /* its number in the object graph, or NO_OBJECT */
    bool is_trainable;
    bool is_local;      /* no checkpoint is meant to hold it */
    bool is_served;     /* the chosen signature takes it */
    bool is_in_init_op; /* which may therefore change it */
} Variable;

enum { NO_OBJECT = -1 };

typedef struct TfModel {
    Model base;
    const Pb__Graph *graph;
    const Pb__MetaGraph *meta;      /* NULL for a bare graph */
    const Pb__Signature *signature; /* the chosen one, or NULL */
    Checkpoint *checkpoint;         /* NULL if there is none */
    bool draws_weights;             /* the user asked for no checkpoint, so random initializers serve */
    int init_op;                    /* the node that a loader runs after the restore, or NO_NODE */
    Scope *top;
    HashMap functions; /* a Body by its name */
    VECTOR(Variable) variables;
    Variable **variables_by_node;
} TfModel;

/* The file of a SavedModel in its folder. Fails if there is none. */
const char *tf_file_in_folder(Arena *arena, const char *folder);

/* Reads a GraphDef, a MetaGraph or a SavedModel, and opens the checkpoint that belongs to it. */
TfModel *tf_model_read(Arena *arena, const Catalog *catalog, const ModelFile *file, const ModelChoice *choice);

/* Fails if two nodes have one name. */
void body_index(const TfModel *model, Body *body);

/* Reads "node", "node:1" and "^node", and in a function "argument" and "node:output:0". */
Edge body_edge(const TfModel *model, const Body *body, const char *name);

/* For each node of the graph, whether one of the nodes or tensors `ends` needs it. */
bool *nodes_needed_by(const TfModel *model, Strings ends);

/* NULL if the library has none of that name. */
Body *model_function(const TfModel *model, const char *name);

/* The function that a node calls, outright; NULL for any other node. */
Body *called_function(const TfModel *model, const Pb__Node *node);

/* What a function returns at a position. Fails if it returns nothing there. */
const char *function_result(const TfModel *model, const Body *body, int position);

/* The scope of `body` as a node uses it. Fails on recursion. */
Scope *scope_enter(const TfModel *model, Scope *parent, int node, Body *body);

/* Whether one of some globs fits the name of an op or a node. */
bool matches_any(const char *const *globs, int count, const char *name);

static inline const Pb__Node *endpoint_node(Endpoint tensor) {
    return tensor.scope->body->nodes[tensor.node];
}

static inline bool same_endpoint(Endpoint a, Endpoint b) {
    return a.scope == b.scope && a.node == b.node && a.output == b.output;
}

/* These two convert to and from the form in which lib/model hands tensors around. */
static inline TensorId tensor_id(Endpoint tensor) {
    return (TensorId){tensor.scope, tensor.node, tensor.output};
}

static inline Endpoint endpoint_from_id(TensorId tensor) {
    return (Endpoint){tensor.scope, tensor.node, tensor.output};
}

/* NULL if the tensor is no variable. */
static inline Variable *endpoint_variable(const TfModel *model, Endpoint tensor) {
    return tensor.scope == model->top ? model->variables_by_node[tensor.node] : NULL;
}

#endif
