/* Reads a JSON list a row at a time. jansson parses only whole values, so this finds where each row begins and ends,
 * and `json_read` does the rest. It says nothing of a fault, so that there is one wording for each. */
#include "base/hash_map.h"
#include "io/json.h"
#include "io/number.h"
#include "io/watch.h"

#include <stdio.h>

typedef struct JsonScanner {
    Arena *arena;
    PagedBytes text;
    const char *source;
    size_t at;
    size_t passed; /* The pages have been told of the bytes up to here. */
} JsonScanner;

typedef struct JsonRows {
    RowStream stream;
    JsonScanner scanner;
    size_t start;     /* The first row begins here. */
    int64_t next_row; /* The scanner stands before this row. */
} JsonRows;

/* The search for the list, which is given up at a fault. */
typedef struct JsonSearch {
    JsonScanner scanner;
    const char *key;
    JsonRows found;
} JsonSearch;

/* This is seen only if the text has changed since it was checked. */
static _Noreturn void give_up(const JsonScanner *s) {
    fail(s->arena, "%s" CHANGED_WHILE_IN_USE, s->source);
}

/* Returns the next character after any blanks, or EOF. */
static int peek(JsonScanner *s) {
    const Bytes text = s->text.bytes;
    while (s->at < text.size && text.data[s->at] && strchr(" \t\r\n", text.data[s->at])) {
        s->at++;
    }
    return s->at < text.size ? text.data[s->at] : EOF;
}

static bool skips(JsonScanner *s, char wanted) {
    const bool is_there = peek(s) == wanted;
    s->at += is_there;
    return is_there;
}

static void expect(JsonScanner *s, char wanted) {
    if (!skips(s, wanted)) {
        give_up(s);
    }
}

/* Moves past one value, and returns its text. Bytes that would pass for the start of another encoding are a fault. */
static Bytes take_value(JsonScanner *s) {
    const Bytes text = s->text.bytes;
    const int first = peek(s);
    const size_t start = s->at;
    size_t at = start;
    bool in_string = false;
    for (int64_t depth = 0; at < text.size; at++) {
        const uint8_t c = text.data[at];
        if (!c || first > INT8_MAX) {
            give_up(s);
        }
        if (in_string) {
            in_string = c != '"';
            at += c == '\\' && at + 1 < text.size;
        } else if (depth == 0 && (c == ',' || c == ':' || c == ']' || c == '}')) {
            break;
        } else {
            in_string = c == '"';
            depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        }
    }
    s->at = at;
    paged_pass(&s->text, (size_t)min_i64((int64_t)s->passed, (int64_t)start), at);
    s->passed = at;
    return (Bytes){text.data + start, at - start};
}

static const Tensor *take_tensor(JsonScanner *s, Arena *arena) {
    const NamedTensors read = json_read(arena, take_value(s), s->source);
    if (read.count != 1 || read.items->name) {
        give_up(s);
    }
    return read.items->tensor;
}

/* Reads all rows of a value. Their type follows the rule of `json_read`. A value without rows gets no type. */
static JsonRows check_rows(JsonScanner *s) {
    JsonRows rows = {0};
    if (!skips(s, '[')) {
        take_tensor(s, s->arena);
        return rows;
    }
    rows.start = s->at;
    if (skips(s, ']')) {
        return rows;
    }
    Shape first = SCALAR_SHAPE;
    int64_t count = 0;
    bool has_negative = false;
    bool would_round = false;
    do {
        Arena *scratch = arena_child(s->arena);
        const Tensor *row = take_tensor(s, scratch);
        first = count++ == 0 ? row->shape : first;
        if (!shape_equal(&row->shape, &first)) {
            give_up(s);
        }
        rows.stream.type = wider_text_type(rows.stream.type, row->type);
        for (int64_t i = 0; type_in(row->type, INTEGERS) && i < tensor_count(row); i++) {
            const long double number = tensor_get(row, i).real;
            has_negative |= number < 0;
            would_round |= (double)number != number;
        }
        arena_free(scratch);
    } while (skips(s, ','));
    expect(s, ']');
    /* Only all the numbers together tell whether these may stay integers. */
    if (would_round && rows.stream.type == TYPE_FLOAT64) {
        give_up(s);
    }
    rows.stream.type = rows.stream.type == TYPE_UINT64 && has_negative ? TYPE_FLOAT64 : rows.stream.type;
    rows.stream.shape = SHAPE(count);
    shape_extend(s->arena, &rows.stream.shape, &first, 0, first.rank);
    return rows;
}

/* A key is read as that of an object with one member, which undoes its escapes. */
static const char *take_key(JsonScanner *s) {
    const Bytes key = take_value(s);
    expect(s, ':');
    Text object = {.arena = s->arena};
    text_append(&object, "{", 1);
    text_append(&object, key.data, key.size);
    text_print(&object, ":0}");
    return json_read(s->arena, (Bytes){(const uint8_t *)object.data, object.size}, s->source).items->name;
}

static void search_members(JsonSearch *search) {
    JsonScanner *s = &search->scanner;
    HashMap seen = {0};
    JsonRows last;
    do {
        const char *key = take_key(s);
        if (hash_map_get(&seen, key)) {
            give_up(s);
        }
        hash_map_put(s->arena, &seen, key, key);
        last = check_rows(s);
        search->found = str_equal(key, search->key) ? last : search->found;
    } while (skips(s, ','));
    expect(s, '}');
    search->found = seen.count == 1 ? last : search->found;
}

static void search_text(void *argument) {
    JsonSearch *search = argument;
    if (skips(&search->scanner, '{')) {
        search_members(search);
    } else {
        search->found = check_rows(&search->scanner);
    }
    if (peek(&search->scanner) != EOF) {
        give_up(&search->scanner);
    }
}

static void read_row(RowStream *stream, int64_t index, Tensor *into) {
    JsonRows *rows = (JsonRows *)stream;
    JsonScanner *s = &rows->scanner;
    if (index < rows->next_row) {
        s->at = rows->start;
        rows->next_row = 0;
    }
    for (; rows->next_row < index; rows->next_row++) {
        take_value(s);
        expect(s, ',');
    }
    Arena *scratch = arena_child(s->arena);
    const Tensor *row = take_tensor(s, scratch);
    skips(s, ',');
    rows->next_row++;
    if (tensor_count(row) != tensor_count(into)) {
        give_up(s);
    }
    for (int64_t i = 0, count = tensor_count(row); i < count; i++) {
        tensor_set(into, i, tensor_get(row, i));
    }
    arena_free(scratch);
}

RowStream *json_rows(Arena *arena, PagedBytes file, const char *source, const char *key) {
    const PagedBytes text = as_utf8_paged(arena, file, source);
    JsonSearch search = {{arena_child(arena), text, source}, key};
    const bool is_sound = attempt_optional(arena_context(arena), search_text, &search);
    arena_free(search.scanner.arena);
    if (!is_sound || !search.found.stream.type) {
        return NULL;
    }
    JsonRows *rows = CLONE(arena, JsonRows, &search.found);
    rows->stream.read = read_row;
    rows->scanner = (JsonScanner){arena, text, source, rows->start};
    return &rows->stream;
}
