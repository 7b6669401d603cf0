#include "tests/support/sstable_writer.h"

#include "protobuf/wire.h"
#include "tensorflow/read/dialect.h"
#include "tensorflow/read/sstable.h"

enum { FOOTER_HANDLES = 40 };

void put_varint(Text *text, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        text_append(text, &(uint8_t){number | 0x80}, 1);
    }
    text_append(text, &(uint8_t){number}, 1);
}

void put_record(Text *block, size_t shared, Bytes key, Bytes value) {
    put_varint(block, shared);
    put_varint(block, key.size);
    put_varint(block, value.size);
    text_append(block, key.data, key.size);
    text_append(block, value.data, value.size);
}

Bytes ended_block(Text *block) {
    text_append(block, &(uint32_t){0}, sizeof(uint32_t));
    return text_bytes(block);
}

/* Returns the block's handle. */
static Bytes put_block(Text *file, Bytes block, bool is_snappy) {
    Text handle = {.arena = file->arena};
    put_varint(&handle, file->size);
    put_varint(&handle, block.size);
    const Bytes compression = {&(uint8_t){is_snappy}, 1};
    text_append(file, block.data, block.size);
    text_append(file, compression.data, 1);
    text_append(file, &(uint32_t){crc32c_masked(crc32c(crc32c(0, block), compression))}, sizeof(uint32_t));
    return text_bytes(&handle);
}

Bytes table_of_block(Arena *arena, Bytes block, bool is_snappy) {
    Text file = {.arena = arena};
    Text index = {.arena = arena};
    put_record(&index, 0, KEY("z"), put_block(&file, block, is_snappy));
    const Bytes handle = put_block(&file, ended_block(&index), false);
    uint8_t handles[FOOTER_HANDLES] = {0};
    memcpy(handles + 2, handle.data, handle.size);
    text_append(&file, handles, sizeof handles);
    text_print(&file, "\x57\xFB\x80\x8B\x24\x75\x47\xDB");
    return text_bytes(&file);
}

void put_message(Text *block, Bytes key, const ProtobufCMessageDescriptor *descriptor, const char *text) {
    const void *message =
        tf_unpack(block->arena, descriptor,
                  tf_text_to_wire(block->arena, descriptor, (Bytes){(const uint8_t *)text, strlen(text)}, text), text);
    uint8_t *packed = arena_array(block->arena, protobuf_c_message_get_packed_size(message), 1);
    put_record(block, 0, key, (Bytes){packed, protobuf_c_message_pack(message, packed)});
}
