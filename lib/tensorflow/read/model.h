/* A model as its files have it: nodes, functions, variables and signatures, not yet checked or built. */
#ifndef GTAPE_TENSORFLOW_READ_MODEL_H
#define GTAPE_TENSORFLOW_READ_MODEL_H

#include "base/text.h"
#include "graph/graph.h"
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

typedef struct Model {
    Arena *arena;
    const Catalog *catalog;
    const char *source; /* for messages */
    int producer;       /* the GraphDef version that wrote it */
    const Pb__Graph *graph;
    const Pb__MetaGraph *meta;      /* NULL for a bare graph */
    const Pb__Signature *signature; /* the chosen one, or NULL */
    const char *signature_key;
    Checkpoint *checkpoint; /* NULL if there is none */
    bool draws_weights;     /* the user asked for no checkpoint, so random initializers serve */
    int init_op;            /* the node that a loader runs after the restore, or NO_NODE */
    Scope *top;
    HashMap functions; /* a Body by its name */
    VECTOR(Variable) variables;
    Variable **variables_by_node;
} Model;

typedef struct ModelChoice {
    const char *signature;  /* each may be NULL or empty */
    const char *checkpoint; /* a prefix, a folder or "none" */
    Strings tags;
} ModelChoice;

/* `path` may be "-". */
Model *model_open(Arena *arena, const Catalog *catalog, const char *path, const ModelChoice *choice);

/* A graph alone, without a checkpoint. */
Model *model_from_bytes(Arena *arena, const Catalog *catalog, Bytes bytes, const char *source);

/* The keys of the signatures that can be served. */
Strings model_signatures(const Model *model);

/* Fails if two nodes have one name. */
void body_index(const Model *model, Body *body);

/* Reads "node", "node:1" and "^node", and in a function "argument" and "node:output:0". */
Edge body_edge(const Model *model, const Body *body, const char *name);

/* For each node of the graph, whether one of the nodes or tensors `ends` needs it. */
bool *nodes_needed_by(const Model *model, Strings ends);

/* NULL if the library has none of that name. */
Body *model_function(const Model *model, const char *name);

/* The function that a node calls, outright; NULL for any other node. */
Body *called_function(const Model *model, const Pb__Node *node);

/* What a function returns at a position. Fails if it returns nothing there. */
const char *function_result(const Model *model, const Body *body, int position);

/* The scope of `body` as a node uses it. Fails on recursion. */
Scope *scope_enter(const Model *model, Scope *parent, int node, Body *body);

/* Whether one of some globs fits the name of an op or a node. */
bool matches_any(const char *const *globs, int count, const char *name);

static inline const Pb__Node *endpoint_node(Endpoint tensor) {
    return tensor.scope->body->nodes[tensor.node];
}

static inline bool same_endpoint(Endpoint a, Endpoint b) {
    return a.scope == b.scope && a.node == b.node && a.output == b.output;
}

/* NULL if the tensor is no variable. */
static inline Variable *endpoint_variable(const Model *model, Endpoint tensor) {
    return tensor.scope == model->top ? model->variables_by_node[tensor.node] : NULL;
}

#endif
