/* Attributes and tensors, to their messages. The messages borrow the tensors' data. */
#ifndef GTAPE_TENSORFLOW_EXPORT_ENCODE_H
#define GTAPE_TENSORFLOW_EXPORT_ENCODE_H

#include "graph/attr.h"
#include "proto/graph.pb-c.h"

void encode_attrs(Arena *arena, Pb__Node *node, Attrs attrs);

/* Adds an attribute that names one function, or a list of them. */
void encode_functions(Arena *arena, Pb__Node *node, const char *key, const char *const *names, int count, bool as_list);

/* A message with its fields at their defaults. */
#define NEW_MESSAGE(arena, Type, descriptor) ((Type *)new_message(arena, &(descriptor)))
void *new_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

#endif
