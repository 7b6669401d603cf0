#include "io/unicode.h"

static unsigned unit_at(Bytes bytes, size_t at, bool is_big_endian) {
    return at < bytes.size ? bytes.data[at + !is_big_endian] << 8 | bytes.data[at + is_big_endian] : 0;
}

static void append_utf8(Text *text, unsigned point) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text_append(text, (uint8_t[]){leads[more] | point >> 6 * more}, 1);
    for (int i = more - 1; i >= 0; i--) {
        text_append(text, (uint8_t[]){0x80 | (point >> 6 * i & 0x3F)}, 1);
    }
}

static Bytes from_utf16(Arena *arena, Bytes bytes, bool is_big_endian) {
    enum { HIGH_HALF = 0xD800, LOW_HALF = 0xDC00, HALVES = 0x400 };
    Text text = {.arena = arena};
    for (size_t at = 0; at < bytes.size; at += 2) {
        const unsigned unit = unit_at(bytes, at, is_big_endian);
        const unsigned high = unit - HIGH_HALF;
        const unsigned low = unit_at(bytes, at + 2, is_big_endian) - LOW_HALF;
        if (high < HALVES && low < HALVES) {
            append_utf8(&text, 0x10000 + high * HALVES + low);
            at += 2;
        } else {
            append_utf8(&text, high < 2 * HALVES ? '?' : unit);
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
