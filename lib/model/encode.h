/* Attributes and tensors, to their messages. The messages borrow the tensors' data. */
#ifndef GTAPE_MODEL_ENCODE_H
#define GTAPE_MODEL_ENCODE_H

#include "graph/attr.h"
#include "proto/graph.pb-c.h"

void encode_attrs(Arena *arena, Pb__Node *node, Attrs attrs);

/* A message with its fields at their defaults. */
#define NEW_MESSAGE(arena, Type, descriptor) ((Type *)new_message(arena, &(descriptor)))
void *new_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

#endif
