/* What the parts of the writer share. */
#ifndef GTAPE_EXPORT_EXPORTER_H
#define GTAPE_EXPORT_EXPORTER_H

#include "export/export.h"
#include "graph/flow.h"

typedef struct Visit {
    Value substitute; /* written in the node's place */
    const char *name;
    int next_input;
    bool is_seen;
    bool is_result;
    bool is_guarded;   /* waits for the assertions before it */
    bool is_parameter; /* of a function: it has a name, and no node */
} Visit;

typedef VECTOR(Pb__Function *) Functions;

/* Writes one graph: the model's, or a function's. */
typedef struct Exporter {
    const Export *request;
    Graph *graph;
    Arena *arena;
    Functions *library;
    const char *scope;
    bool is_function;
    VECTOR(Visit) visits; /* by a node's id */
    Nodes order;
    Nodes checks;
    Table literals;
    Table names; /* each with the next number to try after it */
} Exporter;

Visit *visit_of(Exporter *e, const Node *n);

/* The value that is written for `value`. */
Value written(Exporter *e, Value value);

/* Lists a node in `order`, after all that it reads. */
void collect(Exporter *e, Node *root);
void collect_checks(Exporter *e);

/* A name like `wanted` that no other node has. */
const char *claim_name(Exporter *e, const char *wanted);

/* Names the nodes that have no name yet, and writes them all. */
Pb__Node **encode_nodes(Exporter *e, size_t *count);
const char *reference_to(Exporter *e, Value value);

/* Makes a loop carry its count of trips, its lists and its invariants, as TensorFlow's While must. */
void flatten_loop(Node *n);

/* Gives the message of a loop or a branch its op and attributes, and adds its functions to the library. */
void encode_flow(Exporter *e, const Node *n, Pb__Node *message);

#endif
