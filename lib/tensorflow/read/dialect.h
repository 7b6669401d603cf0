/* Reads TensorFlow's messages with lib/protobuf, which itself knows nothing of them. */
#ifndef GTAPE_TENSORFLOW_READ_DIALECT_H
#define GTAPE_TENSORFLOW_READ_DIALECT_H

#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

/* These do what wire_unpack and textproto_to_wire do, for a message that proto/ defines. */
void *tf_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, const char *source);
Bytes tf_text_to_wire(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes text, const char *source);

#endif
