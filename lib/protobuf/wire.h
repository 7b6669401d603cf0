/* Protobuf's binary format, over protobuf-c's descriptors. */
#ifndef GTAPE_PROTOBUF_WIRE_H
#define GTAPE_PROTOBUF_WIRE_H

#include "base/text.h"
#include "protobuf/dialect.h"

/* A message with its fields at their defaults. */
#define NEW_MESSAGE(arena, Type, descriptor) ((Type *)new_message(arena, &(descriptor)))
void *new_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

/* The message borrows large fields from `bytes`, and may share its parts. Fails, naming `source`, on damage
 * or on nesting past MAX_NESTING. */
void *wire_unpack(Arena *arena, const ProtoDialect *dialect, const ProtobufCMessageDescriptor *descriptor, Bytes bytes,
                  const char *source);

/* Takes a varint from the front of `rest`. False if there is none. */
bool wire_take_varint(Bytes *rest, uint64_t *value);

/* For writing a field with a length: `begin` returns where its contents start, and `end` fills the length in. */
size_t wire_begin_field(Text *message, uint32_t id);
void wire_end_field(Text *message, size_t start);

/* Of one value in a message's structure. */
size_t wire_item_size(ProtobufCType type);

#endif
