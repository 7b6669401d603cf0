/* A model as its file has it: nodes by name, not yet checked or built. */
#ifndef GTAPE_MODEL_MODEL_H
#define GTAPE_MODEL_MODEL_H

#include "base/text.h"
#include "graph/graph.h"
#include "proto/graph.pb-c.h"

/* The attribute that marks the results of a graph that gtape emitted. TensorFlow passes over it. */
#define RESULT_MARK "_gtape_result"

typedef struct Model {
    Arena *arena;
    const Catalog *catalog;
    const char *source; /* for messages */
    Pb__Node **nodes;
    int node_count;
    int producer; /* the GraphDef version that wrote it */
    Table by_name;
} Model;

/* One of the model's tensors. */
typedef struct Endpoint {
    int node;
    int output; /* CONTROL for an input that only orders two nodes */
} Endpoint;

enum { NO_NODE = -1, CONTROL = -1 };

typedef VECTOR(Endpoint) Endpoints;

/* `path` may be "-". */
Model *model_open(Arena *arena, const Catalog *catalog, const char *path);
Model *model_from_bytes(Arena *arena, const Catalog *catalog, Bytes bytes, const char *source);

/* Reads "node", "node:1" or "^node". Its node is NO_NODE if there is none of that name. */
Endpoint model_lookup(const Model *model, const char *name);

/* The tensor that a user names. Fails, with near names, if there is none; `option` is for that message. */
Endpoint model_find(const Model *model, const char *name, const char *option);

const char *model_name(const Model *model, Endpoint tensor);

/* The placeholders, in the file's order. */
Endpoints model_inputs(const Model *model, bool with_defaults);

/* The results of a graph that gtape emitted; else the nodes that nothing reads, less those that only keep house. */
Endpoints model_outputs(const Model *model);

/* The ops that gtape lacks, each once. */
Strings model_unsupported_ops(const Model *model);

#endif
