#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Makes room for `size` more bytes and a terminator, and returns where they go. */
static char *extend(Text *text, size_t size) {
    if (text->size + size >= text->capacity) {
        const size_t capacity = 2 * text->size + size + 1;
        char *larger = arena_array(text->arena, capacity, 1);
        text->data = text->size ? memcpy(larger, text->data, text->size) : larger;
        text->capacity = capacity;
    }
    text->size += size;
    text->data[text->size] = '\0';
    return text->data + text->size - size;
}

void text_append(Text *text, const void *data, size_t size) {
    if (size) {
        memcpy(extend(text, size), data, size);
    }
}

void text_append_utf8(Text *text, uint32_t point) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text_append(text, (uint8_t[]){leads[more] | point >> 6 * more}, 1);
    for (int i = more - 1; i >= 0; i--) {
        text_append(text, (uint8_t[]){0x80 | (point >> 6 * i & 0x3F)}, 1);
    }
}

void text_print_list(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    const size_t size = (size_t)max_i64(vsnprintf(NULL, 0, format, again), 0);
    va_end(again);
    vsnprintf(extend(text, size), size + 1, format, arguments);
}

void text_print(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_print_list(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

char *formatted(Arena *arena, const char *format, ...) {
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    text_print_list(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

char *substring(Arena *arena, const char *start, size_t length) {
    char *copy = arena_array(arena, length + 1, 1);
    return length ? memcpy(copy, start, length) : copy;
}

const char *joined(Arena *arena, const Strings *strings, int shown) {
    Text text = {.arena = arena};
    for (int i = 0; i < min_i64(strings->count, shown); i++) {
        text_print(&text, "%s%s", i ? ", " : "", strings->items[i]);
    }
    if (strings->count > shown) {
        text_print(&text, " and %d more", strings->count - shown);
    }
    return text_string(&text);
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sort_strings(Strings *strings) {
    if (strings->count > 1) {
        qsort(strings->items, strings->count, sizeof(const char *), by_text);
    }
}

int printable_length(const char *text) {
    const uint8_t lead = (uint8_t)*text;
    if (lead < 0x80) {
        return lead >= ' ' && lead != 0x7F;
    }
    const int length = lead >= 0xF8 ? 0 : lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : lead >= 0xC0 ? 2 : 0;
    uint32_t point = lead & 0x7FU >> length;
    for (int i = 1; i < length; i++) {
        if (((uint8_t)text[i] & 0xC0) != 0x80) {
            return 0;
        }
        point = point << 6 | ((uint8_t)text[i] & 0x3F);
    }
    static const uint32_t lowest[] = {0, 0, 0xA0, 0x800, 0x10000}; /* U+0080 to U+009F are control characters */
    const bool is_character = point <= 0x10FFFF && (point < 0xD800 || point > 0xDFFF) && (point | 1) != 0xFFFF;
    return point >= lowest[length] && is_character ? length : 0;
}

const char *printable(Arena *arena, const char *text) {
    Text safe = {.arena = arena};
    for (int length = 0; *text; text += max_i64(length, 1)) {
        length = printable_length(text);
        if (length) {
            text_append(&safe, text, length);
        } else {
            text_print(&safe, "\\x%02x", (uint8_t)*text);
        }
    }
    return text_string(&safe);
}

const char *byte_size_text(Arena *arena, double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit + 1 < LENGTH(units); unit++) {
        bytes /= 1024;
    }
    return formatted(arena, "%.*f %s", unit > 0, bytes, units[unit]);
}

static bool same_letter(char a, char b) {
    return tolower((uint8_t)a) == tolower((uint8_t)b);
}

/* Returns the edit distance, ignoring case and counting a swap of two neighbours as one edit. `rows` is scratch memory
 * for three rows of strlen(b) + 1 numbers. */
static int64_t edit_distance(const char *a, const char *b, int64_t *rows) {
    const int64_t width = (int64_t)strlen(b) + 1;
    int64_t *row = rows;
    for (int64_t j = 0; j < width; j++) {
        row[j] = j;
    }
    for (int64_t i = 0; a[i]; i++) {
        const int64_t *last = row;
        const int64_t *before_last = rows + (i + 2) % 3 * width;
        row = rows + (i + 1) % 3 * width;
        row[0] = i + 1;
        for (int64_t j = 1; j < width; j++) {
            row[j] = min_i64(last[j - 1] + !same_letter(a[i], b[j - 1]), min_i64(last[j], row[j - 1]) + 1);
            if (i > 0 && j > 1 && same_letter(a[i], b[j - 2]) && same_letter(a[i - 1], b[j - 1])) {
                row[j] = min_i64(row[j], before_last[j - 2] + 1);
            }
        }
    }
    return row[width - 1];
}

bool strings_contain(const Strings *strings, const char *text) {
    for (int i = 0; i < strings->count; i++) {
        if (str_equal(strings->items[i], text)) {
            return true;
        }
    }
    return false;
}

const char *suggestion(Arena *arena, const char *typo, const Strings *candidates) {
    enum { MAX_SUGGESTIONS = 3, MAX_EDITS = 4 };
    const int64_t length = (int64_t)strlen(typo);
    int64_t *rows = NEW_ARRAY(arena, int64_t, 3 * (length + 1));
    int64_t best = clamp((length + 1) / 3, 1, MAX_EDITS);
    Strings nearest = {0};
    for (int i = 0; i < candidates->count; i++) {
        const char *candidate = candidates->items[i];
        if (llabs((int64_t)strlen(candidate) - length) > best) {
            continue;
        }
        const int64_t distance = edit_distance(candidate, typo, rows);
        if (distance < best) {
            best = distance;
            nearest.count = 0;
        }
        if (distance == best && nearest.count < MAX_SUGGESTIONS && !strings_contain(&nearest, candidate)) {
            PUSH(arena, &nearest, candidate);
        }
    }
    Text text = {.arena = arena};
    for (int i = 0; i < nearest.count; i++) {
        text_print(&text, "%s '%s'%s", i ? " or" : "; did you mean", nearest.items[i],
                   i + 1 == nearest.count ? "?" : "");
    }
    return text_string(&text);
}

bool parse_integer(const char *text, int64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno && !isspace((uint8_t)*text);
}

bool glob_matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, FNM_NOESCAPE) == 0;
}
