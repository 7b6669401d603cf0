/* Writes the needed part of a graph as a GraphDef of stock TensorFlow ops. */
#ifndef GTAPE_TENSORFLOW_EXPORT_EXPORT_H
#define GTAPE_TENSORFLOW_EXPORT_EXPORT_H

#include "io/sink.h"
#include "model/export.h"
#include "proto/graph.pb-c.h"

/* Returns the whole GraphDef. Legalizing changes the request's graph, which cannot be used afterwards. */
const Pb__Graph *export_graph(const Export *request);

/* Writes the same GraphDef in the binary or the text format, without ever holding all of its messages. */
void export_stream(const Export *request, Sink *sink, bool as_text);

/* Writes a GraphDef in Graphviz's dot language. */
void export_write_dot(Sink *sink, const Pb__Graph *graph);

#endif
