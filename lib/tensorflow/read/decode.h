/* Attributes and tensors, from their messages. */
#ifndef GTAPE_TENSORFLOW_READ_DECODE_H
#define GTAPE_TENSORFLOW_READ_DECODE_H

#include "graph/attr.h"
#include "proto/graph.pb-c.h"

/* TensorFlow numbers the type of a reference this far above the type itself. */
enum { REFERENCE_OFFSET = 100 };

/* Of several with one key the last counts, as in any protobuf map. NULL if there is none. */
const Pb__Attr *node_attr(const Pb__Node *node, const char *key);

/* A string attribute, or "". */
const char *node_string(Arena *arena, const Pb__Node *node, const char *key);

/* A reference to a type decodes as that type. */
DType decode_type(Arena *arena, int32_t number);
const Shape *decode_shape(Arena *arena, const Pb__Shape *message);
const Tensor *decode_tensor(Arena *arena, const Pb__Tensor *message);

/* Those that belong to the op: the ones that begin with an underscore are notes for TensorFlow's runtime. */
Attrs decode_attrs(Arena *arena, const Pb__Node *node);

#endif
