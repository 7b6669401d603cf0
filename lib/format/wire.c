/* protobuf-c copies every byte and recurses without bound, so it gets a checked, lighter copy of the message. */
#include "format/wire.h"

#include <stdio.h>

enum { LEFT_IN_PLACE = 4096, LENGTH_BYTES = 5, LONGEST_FIELD_NAME = 64 };

#define IN_PLACE "_in_place"

typedef struct Skimmer {
    Text copy;
    const char *source;
    const uint8_t *start;
} Skimmer;

static _Noreturn void fail_as_damaged(const Skimmer *s, const uint8_t *at) {
    fail(s->copy.arena, "%s is truncated or damaged near byte %td, or is not a file of TensorFlow's", s->source,
         at - s->start);
}

static Bytes take(const Skimmer *s, Bytes *rest, uint64_t size) {
    if (size > rest->size) {
        fail_as_damaged(s, rest->data);
    }
    *rest = (Bytes){rest->data + size, rest->size - size};
    return (Bytes){rest->data - size, size};
}

bool wire_take_varint(Bytes *rest, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && rest->size > 0; shift += 7) {
        const uint8_t byte = *rest->data;
        *rest = (Bytes){rest->data + 1, rest->size - 1};
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return true;
        }
    }
    return false;
}

static uint64_t take_varint(const Skimmer *s, Bytes *rest) {
    uint64_t value = 0;
    if (!wire_take_varint(rest, &value)) {
        fail_as_damaged(s, rest->data);
    }
    return value;
}

static Bytes take_payload(const Skimmer *s, Bytes *rest, uint64_t wire_type) {
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        take_varint(s, rest);
        return (Bytes){0};
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return take(s, rest, 8);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return take(s, rest, 4);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take(s, rest, take_varint(s, rest));
    default:
        fail_as_damaged(s, rest->data);
    }
}

/* A varint of fixed width, so that a length can be filled in afterwards. */
static void set_padded(char *to, uint64_t value) {
    for (int i = 0; i < LENGTH_BYTES; i++) {
        to[i] = (char)((value >> 7 * i & 0x7F) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    }
}

size_t wire_begin_field(Text *message, uint32_t id) {
    char header[2 * LENGTH_BYTES] = {0};
    set_padded(header, id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    text_append(message, header, sizeof header);
    return message->size;
}

void wire_end_field(Text *message, size_t start) {
    set_padded(message->data + start - LENGTH_BYTES, message->size - start);
}

static const ProtobufCFieldDescriptor *in_place_twin(const ProtobufCMessageDescriptor *descriptor,
                                                     const ProtobufCFieldDescriptor *field) {
    char name[LONGEST_FIELD_NAME];
    snprintf(name, sizeof name, "%s" IN_PLACE, field->name);
    return protobuf_c_message_descriptor_get_field_by_name(descriptor, name);
}

static void skim(Skimmer *s, const ProtobufCMessageDescriptor *descriptor, Bytes rest, int depth) {
    if (depth > MAX_NESTING) {
        fail(s->copy.arena, "%s has messages nested deeper than the limit of %d", s->source, MAX_NESTING);
    }
    while (rest.size > 0) {
        const uint8_t *start = rest.data;
        const uint64_t tag = take_varint(s, &rest);
        if (tag >> 3 == 0 || tag > UINT32_MAX) {
            fail_as_damaged(s, start);
        }
        const Bytes payload = take_payload(s, &rest, tag & 7);
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(descriptor, tag >> 3);
        if (!field || strstr(field->name, IN_PLACE)) {
            continue;
        }
        const ProtobufCFieldDescriptor *twin = payload.size >= LEFT_IN_PLACE ? in_place_twin(descriptor, field) : NULL;
        if (twin) {
            const size_t contents = wire_begin_field(&s->copy, twin->id);
            text_append(&s->copy, &payload, sizeof payload);
            wire_end_field(&s->copy, contents);
        } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && (tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
            const size_t contents = wire_begin_field(&s->copy, field->id);
            skim(s, field->descriptor, payload, depth + 1);
            wire_end_field(&s->copy, contents);
        } else {
            text_append(&s->copy, start, rest.data - start);
        }
    }
}

static void *allocate(void *arena, size_t size) {
    return arena_array(arena, size, 1);
}

static void keep(void *arena, void *memory) {
}

void *wire_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, const char *source) {
    Skimmer s = {{.arena = arena_child(arena)}, source, bytes.data};
    skim(&s, descriptor, bytes, 0);
    ProtobufCAllocator allocator = {allocate, keep, arena};
    void *message =
        protobuf_c_message_unpack(descriptor, &allocator, s.copy.size, (const uint8_t *)text_string(&s.copy));
    if (!message) {
        fail(arena, "%s is damaged, or is not a file of TensorFlow's", source);
    }
    arena_free(s.copy.arena);
    return message;
}

Bytes wire_bytes(ProtobufCBinaryData copied, ProtobufCBinaryData in_place) {
    Bytes bytes = {copied.data, copied.len};
    if (in_place.len == sizeof bytes) {
        memcpy(&bytes, in_place.data, sizeof bytes);
    }
    return bytes;
}
