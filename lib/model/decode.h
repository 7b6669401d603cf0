/* Attributes and tensors, from their messages. */
#ifndef GTAPE_MODEL_DECODE_H
#define GTAPE_MODEL_DECODE_H

#include "graph/attr.h"
#include "proto/graph.pb-c.h"

/* Of several with one key the last counts, as in any protobuf map. NULL if there is none. */
const Pb__Attr *node_attr(const Pb__Node *node, const char *key);

/* Those that belong to the op: the ones that begin with an underscore are notes for TensorFlow's runtime. */
Attrs decode_attrs(Arena *arena, const Pb__Node *node);

#endif
