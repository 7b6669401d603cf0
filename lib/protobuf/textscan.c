/* The tokenizer for protobuf's text format. textscan.h describes each function. */
#include "protobuf/textscan.h"

#include <ctype.h>

TextScanner scanner_new(Arena *arena, Bytes text, const char *source) {
    return (TextScanner){text, bytes_start_with(text, "\xEF\xBB\xBF") ? 3 : 0, source, {.arena = arena}};
}

void scan_fail(const TextScanner *s, const char *problem) {
    int line = 1;
    for (size_t i = 0; i < s->at; i++) {
        line += s->text.data[i] == '\n';
    }
    fail(s->word.arena, "%s, line %d: %s", s->source, line, problem);
}

static uint8_t current(const TextScanner *s) {
    return s->at < s->text.size ? s->text.data[s->at] : 0;
}

char scan_peek(TextScanner *s) {
    for (bool in_comment = false; s->at < s->text.size; s->at++) {
        in_comment = current(s) == '#' || (in_comment && current(s) != '\n');
        if (!in_comment && !isspace(current(s))) {
            break;
        }
    }
    return (char)current(s);
}

bool scan_take(TextScanner *s, char character) {
    const bool found = scan_peek(s) == character;
    s->at += found;
    return found;
}

const char *scan_word(TextScanner *s) {
    scan_peek(s);
    const size_t start = s->at;
    while (current(s) && (isalnum(current(s)) || strchr("_.+-", current(s)))) {
        s->at++;
    }
    s->word.size = 0;
    text_append(&s->word, s->text.data + start, s->at - start);
    return s->word.size ? s->word.data : "";
}

static uint32_t take_digits(TextScanner *s, int base, int most_digits) {
    static const char digits[] = "0123456789abcdef";
    uint32_t value = 0;
    for (const char *digit = NULL; most_digits-- > 0 && (digit = memchr(digits, tolower(current(s)), base)); s->at++) {
        value = value * base + (uint32_t)(digit - digits);
    }
    return value;
}

static void take_escape(TextScanner *s, Text *bytes) {
    static const char letters[] = "abfnrtv\\'\"?";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const uint8_t kind = current(s);
    const char *letter = kind ? strchr(letters, kind) : NULL;
    const bool is_octal = kind >= '0' && kind <= '7';
    if (!letter && !is_octal && tolower(kind) != 'x' && tolower(kind) != 'u') {
        scan_fail(s, "a string has an unknown escape");
    }
    s->at += !is_octal;
    if (tolower(kind) == 'u') {
        text_append_utf8(bytes, take_digits(s, 16, kind == 'u' ? 4 : 8));
        return;
    }
    const uint8_t byte = letter     ? (uint8_t)meanings[letter - letters]
                         : is_octal ? take_digits(s, 8, 3)
                                    : take_digits(s, 16, 2);
    text_append(bytes, &byte, 1);
}

void scan_string(TextScanner *s, Text *bytes) {
    if (scan_peek(s) != '"' && scan_peek(s) != '\'') {
        scan_fail(s, "a quoted string is missing");
    }
    while (scan_peek(s) == '"' || scan_peek(s) == '\'') {
        for (const uint8_t quote = s->text.data[s->at++]; current(s) != quote;) {
            if (s->at == s->text.size || current(s) == '\n') {
                scan_fail(s, "a string does not end");
            }
            if (s->text.data[s->at++] == '\\') {
                take_escape(s, bytes);
            } else {
                text_append(bytes, s->text.data + s->at - 1, 1);
            }
        }
        s->at++;
    }
}
