/* The words of protobuf's text format. */
#ifndef GTAPE_PROTOBUF_TEXTSCAN_H
#define GTAPE_PROTOBUF_TEXTSCAN_H

#include "base/text.h"

typedef struct TextScanner {
    Bytes text;
    size_t at;
    const char *source;
    Text word; /* the last one taken */
} TextScanner;

TextScanner scanner_new(Arena *arena, Bytes text, const char *source);

_Noreturn void scan_fail(const TextScanner *s, const char *problem);

/* The next character that is no space or comment; 0 at the end. */
char scan_peek(TextScanner *s);

/* Takes the next character if it is this one. */
bool scan_take(TextScanner *s, char character);

/* A name or a number; "" if there is none. */
const char *scan_word(TextScanner *s);

/* Appends the bytes of one or more quoted strings. */
void scan_string(TextScanner *s, Text *bytes);

#endif
