#include "io/file.h"
#include "tensor/tensor.h"

#include <zlib.h>

enum { CHUNK = 256 << 10, GZIP_WINDOW = 16 + MAX_WBITS };

static void end_stream(void *stream) {
    inflateEnd(stream);
}

Bytes gunzipped(Arena *arena, Bytes bytes, const char *name) {
    if (!bytes_start_with(bytes, "\x1F\x8B")) {
        return bytes;
    }
    z_stream *stream =
        CLONE(arena, z_stream,
              (&(z_stream){.next_in = (Bytef *)bytes.data, .avail_in = (uInt)least((int64_t)bytes.size, UINT32_MAX)}));
    if (inflateInit2(stream, GZIP_WINDOW) != Z_OK) {
        fail(arena, "out of memory");
    }
    arena_defer(arena, end_stream, stream);
    Text text = {.arena = arena};
    Bytef *chunk = arena_array(arena, CHUNK, 1);
    for (int status = Z_OK; status != Z_STREAM_END || stream->avail_in > 0;) {
        if (status == Z_STREAM_END) { /* another member follows */
            inflateReset(stream);
        }
        stream->next_out = chunk;
        stream->avail_out = CHUNK;
        status = inflate(stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END) {
            fail(arena, "%s is a truncated or damaged gzip file", name);
        }
        if (text.size + CHUNK > MAX_MESSAGE_BYTES) {
            fail(arena, "%s unpacks to more than protobuf's limit of 2 GiB", name);
        }
        require_memory(arena, name, 4 * (int64_t)text.size);
        text_append(&text, chunk, CHUNK - stream->avail_out);
    }
    return (Bytes){(const uint8_t *)text_string(&text), text.size};
}
