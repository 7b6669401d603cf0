#include "io/cells.h"

#include "io/unicode.h"

#include <ctype.h>

/* Returns the text as UTF-8 without a byte order mark, in which every line ends with '\n'. */
static const char *plain_text(Arena *arena, Bytes bytes, const char *name) {
    bytes = as_utf8(arena, bytes);
    char *text = NEW_ARRAY(arena, char, bytes.size + 2);
    char *end = text;
    for (size_t at = 0; at < bytes.size; at++) {
        const uint8_t c = bytes.data[at];
        if (!c) {
            fail(arena, "%s is not text in UTF-8 or UTF-16; save it as CSV", name);
        }
        if (c != '\n' || at == 0 || bytes.data[at - 1] != '\r') {
            *end++ = c == '\r' ? '\n' : c;
        }
    }
    *end = '\n';
    return text;
}

bool is_spreadsheet_error(const char *text) {
    const size_t length = *text == '#' ? strcspn(text, ",; \t\nabcdefghijklmnopqrstuvwxyz") : 0;
    if (length < strlen("#NV") || islower((uint8_t)text[length])) {
        return false;
    }
    return strchr("!?", text[length - 1]) || starts_with(text, "#N/") || strncmp(text, "#NV", length) == 0;
}

/* A spreadsheet's error value, such as #N/A, also starts with '#'. Skipping it as a comment would lose its row. */
static bool is_comment(const char *line) {
    line += strspn(line, " \t");
    return (*line == '#' && !is_spreadsheet_error(line)) || starts_with(line, "sep=") || starts_with(line, "```");
}

static const char *next_line(const char *at) {
    return strchr(at, '\n') + 1;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* The last row decides the separator, since titles at the top may contain anything. */
static char find_separator(const char *text) {
    const char *last = "\n";
    bool has_tabs = false;
    for (const char *line = text; *line; line = next_line(line)) {
        if (!is_comment(line) && line[strspn(line, " \t,;\"")] != '\n') {
            last = line + strspn(line, " \t");
            const char *gap = last + strcspn(last, "\t\n");
            has_tabs |= gap[strspn(gap, " \t")] != '\n';
        }
    }
    const char *end = strchr(last, '\n');
    while (end > last && is_blank(end[-1])) {
        end--;
    }
    for (const char *candidate = ";\t,"; *candidate; candidate++) {
        bool is_quoted = false;
        for (const char *at = last; at < end; at++) {
            is_quoted ^= *at == '"';
            if (*at == *candidate && !is_quoted) {
                return *candidate;
            }
        }
    }
    /* A last row of one value and a trailing tab may be tab-separated, with its other cells empty. */
    return has_tabs && last + strcspn(last, " \t\n") == end && *end == '\t' ? '\t' : ' ';
}

typedef struct CellScanner {
    Arena *arena;
    const char *name;
    const char *at;
    int line;
    char separator;
} CellScanner;

static void skip_padding(CellScanner *s) {
    while (is_blank(*s->at) && !(*s->at == '\t' && s->separator == '\t')) {
        s->at++;
    }
}

static bool ends_cell(const CellScanner *s) {
    return *s->at == '\n' || *s->at == s->separator || (s->separator == ' ' && is_blank(*s->at));
}

/* Moves past a quoted cell, and returns its closing quote. A doubled quote is an escaped one. */
static const char *skip_quoted(CellScanner *s) {
    const int first_line = s->line;
    for (s->at++; s->at[0] != '"' || s->at[1] == '"'; s->at += 1 + (*s->at == '"')) {
        if (!*s->at) {
            fail(s->arena, "%s, line %d: a quote is never closed", s->name, first_line);
        }
        s->line += *s->at == '\n';
    }
    return s->at++;
}

static const char *scan_cell(CellScanner *s) {
    skip_padding(s);
    const char *start = s->at;
    const char *closing = *start == '"' ? skip_quoted(s) : NULL;
    while (!ends_cell(s)) {
        s->at++;
    }
    const char *end = s->at;
    while (end > start && is_blank(end[-1])) {
        end--;
    }
    if (closing && closing + 1 == end) {
        start += 1 + strspn(start + 1, " \t");
        for (end = closing; end > start && is_blank(end[-1]);) {
            end--;
        }
    }
    skip_padding(s);
    return substring(s->arena, start, end - start);
}

static SheetRow scan_row(CellScanner *s) {
    SheetRow row = {.line = s->line};
    for (;; s->at += s->separator != ' ') {
        PUSH(s->arena, &row.cells, scan_cell(s));
        if (*s->at == '\n') {
            return row;
        }
    }
}

Sheet sheet_read(Arena *arena, Bytes bytes, const char *name) {
    const char *text = plain_text(arena, bytes, name);
    Sheet sheet = {.separator = find_separator(text)};
    for (CellScanner s = {arena, name, text, 1, sheet.separator}; *s.at; s.at = next_line(s.at), s.line++) {
        /* A line of just "" is not empty: it is how a table of one column writes a missing value. */
        const bool is_empty = s.at[strspn(s.at, " \t,;\"")] == '\n' && !starts_with(s.at, "\"\"\n");
        if (is_empty) {
            const bool has_cells = s.at[strspn(s.at, sheet.separator == '\t' ? " " : " \t")] != '\n';
            PUSH(arena, &sheet.empty_rows, (EmptyRow){s.line, has_cells});
        } else if (!is_comment(s.at)) {
            PUSH(arena, &sheet.rows, scan_row(&s));
        }
    }
    return sheet;
}
