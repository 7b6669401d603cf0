#include "io/unicode.h"

static unsigned unit_at(Bytes bytes, size_t at, bool is_big_endian) {
    return at < bytes.size ? bytes.data[at + !is_big_endian] << 8 | bytes.data[at + is_big_endian] : 0;
}

static Bytes from_utf16(Arena *arena, Bytes bytes, bool is_big_endian) {
    enum { HIGH_HALF = 0xD800, LOW_HALF = 0xDC00, HALVES = 0x400 };
    Text text = {.arena = arena};
    for (size_t at = 0; at < bytes.size; at += 2) {
        const unsigned unit = unit_at(bytes, at, is_big_endian);
        const unsigned high = unit - HIGH_HALF;
        const unsigned low = unit_at(bytes, at + 2, is_big_endian) - LOW_HALF;
        if (high < HALVES && low < HALVES) {
            text_append_utf8(&text, 0x10000 + high * HALVES + low);
            at += 2;
        } else {
            text_append_utf8(&text, high < 2 * HALVES ? '?' : unit);
        }
    }
    return (Bytes){(const uint8_t *)text_string(&text), text.size};
}

Bytes as_utf8(Arena *arena, Bytes bytes) {
    if (bytes.size >= 2 && bytes.size % 2 == 0) {
        const bool is_big_endian = bytes_start_with(bytes, "\xFE\xFF") || !bytes.data[0];
        if (is_big_endian || bytes_start_with(bytes, "\xFF\xFE") || !bytes.data[1]) {
            bytes = from_utf16(arena, bytes, is_big_endian);
        }
    }
    return bytes_start_with(bytes, "\xEF\xBB\xBF") ? (Bytes){bytes.data + 3, bytes.size - 3} : bytes;
}
