#include "io/cells.h"

#include "io/watch.h"

#include <ctype.h>
#include <inttypes.h>

/* Where a cell lies in the lines of its row. */
typedef struct CellSpan {
    size_t start;
    size_t end;
} CellSpan;

struct SheetCursor {
    const Sheet *sheet;
    size_t offset; /* The next line begins here. */
    int64_t lines_read;
    int64_t rows_read; /* This does not count empty rows. */
    Text lines;        /* These are the lines of the current row, each of which ends with '\n'. */
    const char *at;    /* This is a place in `lines`. */
    VECTOR(CellSpan) spans;
    SheetRow row;
};

/* Appends the next line to `lines`, or returns false at the end of the text. */
static bool read_line(SheetCursor *c) {
    const Bytes text = c->sheet->text.bytes;
    const size_t start = c->offset;
    size_t end = start;
    if (start == text.size) {
        return false;
    }
    while (end < text.size && text.data[end] != '\n' && text.data[end] != '\r' && text.data[end]) {
        end++;
    }
    if (end < text.size && !text.data[end]) {
        fail(c->lines.arena, "%s is not text in UTF-8 or UTF-16; save it as CSV", c->sheet->name);
    }
    text_append(&c->lines, text.data + start, end - start);
    text_append(&c->lines, "\n", 1);
    const bool is_pair = end + 1 < text.size && text.data[end] == '\r' && text.data[end + 1] == '\n';
    c->offset = end + (end < text.size) + is_pair;
    c->lines_read++;
    paged_pass(&c->sheet->text, start, c->offset);
    return true;
}

static bool begin_line(SheetCursor *c) {
    c->lines.size = 0;
    const bool has_line = read_line(c);
    c->at = c->lines.data;
    return has_line;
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

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* The last row decides the separator, since titles at the top may contain anything. */
static char find_separator(Arena *arena, const Sheet *sheet) {
    Text kept = {.arena = arena};
    const char *last = "\n";
    bool has_tabs = false;
    for (SheetCursor *c = sheet_cursor(arena, sheet); begin_line(c);) {
        if (!is_comment(c->at) && c->at[strspn(c->at, " \t,;\"")] != '\n') {
            kept.size = 0;
            text_append(&kept, c->lines.data, c->lines.size);
            last = kept.data + strspn(kept.data, " \t");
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

static void skip_padding(SheetCursor *c) {
    while (is_blank(*c->at) && !(*c->at == '\t' && c->sheet->separator == '\t')) {
        c->at++;
    }
}

static size_t position(const SheetCursor *c) {
    return (size_t)(c->at - c->lines.data);
}

/* Moves past a quoted cell, and returns the position of its closing quote. A doubled quote is an escaped one. */
static size_t skip_quoted(SheetCursor *c) {
    const int64_t first_line = c->lines_read;
    for (size_t at = position(c) + 1;; at += 1 + (c->lines.data[at] == '"')) {
        if (at == c->lines.size && !read_line(c)) {
            fail(c->lines.arena, "%s, line %" PRId64 ": a quote is never closed", c->sheet->name, first_line);
        }
        if (c->lines.data[at] == '"' && c->lines.data[at + 1] != '"') {
            c->at = c->lines.data + at + 1;
            return at;
        }
    }
}

static CellSpan scan_cell(SheetCursor *c) {
    const char separator = c->sheet->separator;
    skip_padding(c);
    size_t start = position(c);
    const size_t closing = *c->at == '"' ? skip_quoted(c) : 0;
    const char *text = c->lines.data;
    size_t end = position(c);
    while (text[end] != '\n' && text[end] != separator && !(separator == ' ' && is_blank(text[end]))) {
        end++;
    }
    c->at = text + end;
    while (end > start && is_blank(text[end - 1])) {
        end--;
    }
    if (closing && closing + 1 == end) {
        start += 1 + strspn(text + start + 1, " \t");
        for (end = closing; end > start && is_blank(text[end - 1]);) {
            end--;
        }
    }
    skip_padding(c);
    return (CellSpan){start, end};
}

/* The cells are cut out only at the end, since a quoted one may add lines, which moves them all. */
static void scan_row(SheetCursor *c) {
    c->spans.count = 0;
    for (;; c->at += c->sheet->separator != ' ') {
        PUSH(c->lines.arena, &c->spans, scan_cell(c));
        if (*c->at == '\n') {
            break;
        }
    }
    for (const CellSpan *span = c->spans.items; span < c->spans.items + c->spans.count; span++) {
        c->lines.data[span->end] = '\0';
        PUSH(c->lines.arena, &c->row.cells, c->lines.data + span->start);
    }
}

SheetCursor *sheet_cursor(Arena *arena, const Sheet *sheet) {
    return CLONE(arena, SheetCursor, (&(SheetCursor){sheet, .lines.arena = arena}));
}

const SheetRow *sheet_next(SheetCursor *c) {
    while (begin_line(c)) {
        c->row.line = c->lines_read;
        c->row.cells.count = 0;
        /* A line of just "" is not empty: it is how a table of one column writes a missing value. */
        if (c->at[strspn(c->at, " \t,;\"")] == '\n' && !starts_with(c->at, "\"\"\n")) {
            c->row.has_separators = c->at[strspn(c->at, c->sheet->separator == '\t' ? " " : " \t")] != '\n';
            return &c->row;
        }
        if (!is_comment(c->at)) {
            scan_row(c);
            c->rows_read++;
            return &c->row;
        }
    }
    return NULL;
}

const SheetRow *sheet_row(SheetCursor *c, int64_t index) {
    if (c->rows_read > index + 1) {
        c->offset = c->lines_read = c->rows_read = 0;
    }
    while (c->rows_read <= index) {
        if (!sheet_next(c)) {
            fail(c->lines.arena, "%s" CHANGED_WHILE_IN_USE, c->sheet->name);
        }
    }
    return &c->row;
}

int filled_width(const SheetRow *row) {
    int width = row->cells.count;
    while (width > 0 && !*cell_at(row, width - 1)) {
        width--;
    }
    return width;
}

const Sheet *sheet_open(Arena *arena, PagedBytes text, const char *name) {
    Sheet *sheet = CLONE(arena, Sheet, (&(Sheet){text, name}));
    Arena *scratch = arena_child(arena);
    sheet->separator = find_separator(scratch, sheet);
    SheetCursor *c = sheet_cursor(scratch, sheet);
    for (const SheetRow *row = NULL; (row = sheet_next(c));) {
        if (row->cells.count > 0) {
            sheet->last_line = row->line;
            sheet->last_width = filled_width(row);
        }
        sheet->has_empty_rows |= row->cells.count == 0;
    }
    sheet->height = c->rows_read;
    arena_free(scratch);
    return sheet;
}
