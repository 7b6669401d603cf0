/* The tokenizer for protobuf's text format. */
#ifndef GTAPE_PROTOBUF_TEXTSCAN_H
#define GTAPE_PROTOBUF_TEXTSCAN_H

#include "base/text.h"

typedef struct TextScanner {
    Bytes text;
    size_t at;
    const char *source;
    Text word; /* the result of the latest scan_word */
} TextScanner;

TextScanner scanner_new(Arena *arena, Bytes text, const char *source);

/* Fails with the source and the current line before `problem`. */
_Noreturn void scan_fail(const TextScanner *s, const char *problem);

/* Skips spaces and comments, and returns the next character without consuming it. Returns 0 at the end. */
char scan_peek(TextScanner *s);

/* Consumes the next character if it is this one, and returns whether it was. */
bool scan_take(TextScanner *s, char character);

/* Consumes a name or a number, and returns "" if there is none. The result lasts until the next call. */
const char *scan_word(TextScanner *s);

/* Consumes one or more adjacent quoted strings, and appends their unescaped bytes. */
void scan_string(TextScanner *s, Text *bytes);

#endif
