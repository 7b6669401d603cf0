/* Writes the needed part of a graph as a GraphDef of stock TensorFlow ops. */
#ifndef GTAPE_MODEL_EXPORT_H
#define GTAPE_MODEL_EXPORT_H

#include "graph/graph.h"
#include "io/file.h"
#include "proto/graph.pb-c.h"

typedef struct Labelled {
    const char *label;
    Value value;
} Labelled;

typedef VECTOR(Labelled) LabelledValues;

typedef struct Export {
    Graph *graph;
    int producer;            /* the version of the model's own GraphDef */
    const char *scope;       /* of the results and the backward pass; NULL for the first free "gradients" */
    Values outputs;          /* kept under their own names */
    LabelledValues results;  /* each becomes the node SCOPE/LABEL */
    LabelledValues upstream; /* placeholders, each named grad_ys/LABEL */
} Export;

/* Adds nodes to the graph where an op must be spelled otherwise. */
const Pb__Graph *export_graph(const Export *request);

void export_write(Arena *arena, Sink *sink, const Pb__Graph *graph);

#endif
