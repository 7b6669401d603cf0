/* Decompresses gzip files in memory with zlib, within the memory limit. file.h declares `gunzipped`. */
#include "io/file.h"
#include "tensor/tensor.h"

#include <zlib.h>

enum { CHUNK = 256 << 10, GZIP_WINDOW = 16 + MAX_WBITS };

typedef struct Inflater {
    Arena *arena;
    const char *name;
    Bytes packed;
    z_stream stream;
    uint8_t overflow[CHUNK];
} Inflater;

static void end_stream(void *stream) {
    inflateEnd(stream);
}

/* Returns the full decompressed size. Bytes beyond `capacity` are only counted, so a gzip bomb takes no memory. */
static size_t unpack_into(Inflater *u, uint8_t *room, size_t capacity) {
    z_stream *stream = &u->stream;
    const uint8_t *end = u->packed.data + u->packed.size;
    size_t size = 0;
    stream->next_in = (Bytef *)u->packed.data;
    for (int status = Z_STREAM_END; status != Z_STREAM_END || stream->next_in < end;) {
        if (status == Z_STREAM_END) { /* a gzip file may hold several members */
            inflateReset(stream);
        }
        const uInt offered = size < capacity ? (uInt)(capacity - size) : CHUNK;
        stream->avail_in = (uInt)min_i64(end - stream->next_in, UINT32_MAX);
        stream->next_out = size < capacity ? room + size : u->overflow;
        stream->avail_out = offered;
        status = inflate(stream, Z_NO_FLUSH);
        size += offered - stream->avail_out;
        if (status == Z_MEM_ERROR) {
            fail_out_of_memory(u->arena);
        }
        if (status != Z_OK && status != Z_STREAM_END) {
            fail(u->arena, "%s is a truncated or damaged gzip file", u->name);
        }
        if (size > MAX_MESSAGE_BYTES) {
            fail(u->arena, "%s unpacks to more than the limit of 2 GiB", u->name);
        }
        if ((int64_t)size > arena_context(u->arena)->settings.memory_limit) {
            fail_for_memory(u->arena, u->name, (int64_t)size, false);
        }
    }
    return size;
}

/* A gzip file ends with the decompressed size of its last member. Where that is plausible, it saves a second pass. */
static size_t expected_size(const Inflater *u) {
    enum { MAX_PLAUSIBLE_RATIO = 32 };
    uint32_t stated = 0;
    if (u->packed.size >= sizeof stated) {
        memcpy(&stated, u->packed.data + u->packed.size - sizeof stated, sizeof stated);
    }
    const int64_t allowed = min_i64(MAX_MESSAGE_BYTES, arena_context(u->arena)->settings.memory_limit);
    return stated <= min_i64(allowed, MAX_PLAUSIBLE_RATIO * (int64_t)u->packed.size) ? stated : 0;
}

Bytes gunzipped(Arena *arena, Bytes bytes, const char *name) {
    if (!bytes_start_with(bytes, "\x1F\x8B")) {
        return bytes;
    }
    Arena *scratch = arena_child(arena);
    Inflater *u = NEW(scratch, Inflater);
    u->arena = arena;
    u->name = name;
    u->packed = bytes;
    if (inflateInit2(&u->stream, GZIP_WINDOW) != Z_OK) {
        fail_out_of_memory(arena);
    }
    arena_defer(scratch, end_stream, &u->stream);
    const size_t expected = expected_size(u);
    uint8_t *data = arena_array(arena, expected + 1, 1);
    const size_t size = unpack_into(u, data, expected);
    if (size > expected) {
        arena_discard(arena, data, expected);
        data = arena_array(arena, size + 1, 1);
        unpack_into(u, data, size);
    }
    arena_free(scratch);
    return (Bytes){data, size};
}
