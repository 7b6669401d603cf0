/* Writes the needed part of a graph as a GraphDef of stock TensorFlow ops. */
#ifndef GTAPE_TENSORFLOW_EXPORT_EXPORT_H
#define GTAPE_TENSORFLOW_EXPORT_EXPORT_H

#include "graph/graph.h"
#include "io/sink.h"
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
    LabelledValues outputs;  /* each can be asked for by its label */
    LabelledValues results;  /* each becomes the node SCOPE/LABEL */
    LabelledValues upstream; /* placeholders, each named grad_ys/LABEL */
    bool colocates;          /* asks TensorFlow to place a gradient with its forward node */
} Export;

/* Rewrites the graph where something must be spelled otherwise, so it is good for nothing else afterwards. */
const Pb__Graph *export_graph(const Export *request);

void export_write(Arena *arena, Sink *sink, const Pb__Graph *graph);

/* Does what those two do, in the binary or the text format, without ever holding all the messages. */
void export_stream(const Export *request, Sink *sink, bool as_text);

/* For Graphviz. */
void export_write_dot(Sink *sink, const Pb__Graph *graph);

#endif
