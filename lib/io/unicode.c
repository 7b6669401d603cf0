#include "io/unicode.h"

#include <errno.h>
#include <iconv.h>

/* Invalid UTF-16 is returned as it is, so that the caller's parser refuses it and can name the file. */
static Bytes from_utf16(Arena *arena, Bytes bytes, const char *encoding) {
    const size_t capacity = bytes.size / 2 * 3; /* two bytes of UTF-16 take at most three in UTF-8 */
    char *text = arena_array(arena, capacity + 1, 1);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        fail(arena, "cannot decode %s: %s", encoding, strerror(errno));
    }
    char *from = (char *)bytes.data;
    char *to = text;
    const size_t status = iconv(converter, &from, &(size_t){bytes.size}, &to, &(size_t){capacity});
    const bool is_invalid = status == (size_t)-1 && errno == EILSEQ;
    iconv_close(converter);
    return is_invalid ? bytes : (Bytes){(const uint8_t *)text, to - text};
}

/* UTF-16 begins with a byte order mark, or else with an ASCII character, one of whose two bytes is zero. */
Bytes as_utf8(Arena *arena, Bytes bytes) {
    if (bytes.size >= 2 && bytes.size % 2 == 0) {
        const bool is_big_endian = bytes_start_with(bytes, "\xFE\xFF") || !bytes.data[0];
        if (is_big_endian || bytes_start_with(bytes, "\xFF\xFE") || !bytes.data[1]) {
            bytes = from_utf16(arena, bytes, is_big_endian ? "UTF-16BE" : "UTF-16LE");
        }
    }
    return bytes_start_with(bytes, "\xEF\xBB\xBF") ? (Bytes){bytes.data + 3, bytes.size - 3} : bytes;
}
