/* Protobuf's binary format, over protobuf-c's descriptors. */
#ifndef GTAPE_PROTOBUF_WIRE_H
#define GTAPE_PROTOBUF_WIRE_H

#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

/* The message borrows large fields from `bytes`, and its nodes may share attributes. Fails, naming `source`, on damage
 * or on nesting past MAX_NESTING. */
void *wire_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, const char *source);

/* Takes a varint from the front of `rest`. False if there is none. */
bool wire_take_varint(Bytes *rest, uint64_t *value);

/* For writing a field with a length: `begin` returns where its contents start, and `end` fills the length in. */
size_t wire_begin_field(Text *message, uint32_t id);
void wire_end_field(Text *message, size_t start);

/* Of one value in a message's structure. */
size_t wire_item_size(ProtobufCType type);

#endif
