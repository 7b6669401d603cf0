/* Converts attributes and tensors to their protobuf messages. The messages borrow the tensors' data. */
#ifndef GTAPE_TENSORFLOW_EXPORT_ENCODE_H
#define GTAPE_TENSORFLOW_EXPORT_ENCODE_H

#include "graph/attr.h"
#include "proto/graph.pb-c.h"
#include "protobuf/wire.h"

void encode_attrs(Arena *arena, Pb__Node *node, Attrs attrs);

/* Adds an attribute that names one function, or a list of them. */
void encode_functions(Arena *arena, Pb__Node *node, const char *key, const char *const *names, int count, bool as_list);

#endif
