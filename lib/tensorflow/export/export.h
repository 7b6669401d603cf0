/* Writes the needed part of a graph as a GraphDef of stock TensorFlow ops. */
#ifndef GTAPE_TENSORFLOW_EXPORT_EXPORT_H
#define GTAPE_TENSORFLOW_EXPORT_EXPORT_H

#include "io/sink.h"
#include "model/export.h"
#include "proto/graph.pb-c.h"

/* Rewrites the graph where something must be spelled otherwise, so it is good for nothing else afterwards. */
const Pb__Graph *export_graph(const Export *request);

/* Writes that graph in the binary or the text format, without ever holding all the messages. */
void export_stream(const Export *request, Sink *sink, bool as_text);

/* For Graphviz. */
void export_write_dot(Sink *sink, const Pb__Graph *graph);

#endif
