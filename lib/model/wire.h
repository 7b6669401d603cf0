/* Protobuf's binary format, through protobuf-c. */
#ifndef GTAPE_MODEL_WIRE_H
#define GTAPE_MODEL_WIRE_H

#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

/* A large bytes field X stays in `bytes` if its message also has a field X_in_place, which then holds its `Bytes`.
 * Fails, naming `source`, on damage or on nesting past MAX_NESTING. */
void *wire_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, const char *source);

/* The contents of such a pair of fields. */
Bytes wire_bytes(ProtobufCBinaryData copied, ProtobufCBinaryData in_place);

#endif
