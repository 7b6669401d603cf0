/* Protobuf's text format, over protobuf-c's descriptors. */
#ifndef GTAPE_PROTOBUF_TEXTPROTO_H
#define GTAPE_PROTOBUF_TEXTPROTO_H

#include "io/sink.h"
#include "protobuf/dialect.h"

/* The name of a text's first field, or "". */
const char *textproto_first_field(Arena *arena, Bytes text);

/* The same message in the binary format. Fails, with the line, on anything unsound. */
Bytes textproto_to_wire(Arena *arena, const ProtoDialect *dialect, const ProtobufCMessageDescriptor *descriptor,
                        Bytes text, const char *source);

void textproto_write(Sink *sink, const ProtobufCMessage *message);

#endif
