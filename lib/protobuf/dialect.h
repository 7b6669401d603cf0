/* What the readers of protobuf's two formats need to know about one family of messages, beyond its descriptors. */
#ifndef GTAPE_PROTOBUF_DIALECT_H
#define GTAPE_PROTOBUF_DIALECT_H

#include "base/arena.h"

#include <protobuf-c/protobuf-c.h>

typedef struct ProtoDialect {
    const char *owner; /* A damaged file is said to be perhaps no file of this program's. */
    /* Small messages of this type recur so often that equal ones are read once and shared. It may be NULL. */
    const ProtobufCMessageDescriptor *shared;

    /* Only the text format needs the next two. */

    /* Tells whether a field that the descriptor lacks is a mistake. Any other unknown field is skipped. */
    bool (*refuses_field)(const ProtobufCMessageDescriptor *message, const char *field);
    /* Stores the number that a word names in an enumeration. Returns false if the word is not a name. */
    bool (*enum_number)(Arena *arena, const ProtobufCEnumDescriptor *enumeration, const char *word, int *number);
} ProtoDialect;

#endif
