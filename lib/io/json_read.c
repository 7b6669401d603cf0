/* Reads tensors from JSON, which jansson parses. */
#include "io/json.h"

#include "io/number.h"
#include "io/unicode.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>

typedef struct JsonReader {
    Arena *arena;
    const char *source;
    Shape shape;
    VECTOR(Number) numbers;
    DType type;
} JsonReader;

static bool is_word_character(uint8_t c) {
    return isalnum(c) || c == '.' || c == '+' || c == '-';
}

/* jansson reads neither NaN nor integers beyond int64, so every bare word is quoted, and parsed here later. */
static Text with_words_quoted(Arena *arena, Bytes text) {
    Text quoted = {.arena = arena};
    for (size_t at = 0, end = 0; at < text.size; at = end) {
        const bool is_word = is_word_character(text.data[at]);
        end = at + 1;
        while (is_word && end < text.size && is_word_character(text.data[end])) {
            end++;
        }
        for (bool in_string = text.data[at] == '"'; in_string && end < text.size; end++) {
            in_string = text.data[end] != '"';
            end += text.data[end] == '\\' && end + 1 < text.size;
        }
        text_append(&quoted, "\"", is_word);
        text_append(&quoted, text.data + at, end - at);
        text_append(&quoted, "\"", is_word);
    }
    return quoted;
}

static long double read_real(JsonReader *r, const json_t *json) {
    const char *word = json_is_string(json) ? json_string_value(json) : "";
    const TypedNumber reading = real_read(word);
    if (!reading.type) {
        fail(r->arena, "%s: %s is not a number", r->source,
             json_is_string(json) ? formatted(r->arena, "'%s'", word) : "an element");
    }
    r->type = wider_text_type(r->type, reading.type);
    return reading.number.real;
}

static bool is_complex(const json_t *json) {
    return json_object_size(json) == 2 && json_is_string(json_object_get(json, "re")) &&
           json_is_string(json_object_get(json, "im"));
}

static void read_elements(JsonReader *r, const json_t *json, int axis) {
    const bool is_list = axis < r->shape.rank;
    if (json_is_array(json) != is_list || (is_list && (int64_t)json_array_size(json) != r->shape.dims[axis])) {
        fail(r->arena, "%s is ragged: its first lists have the shape %s, and a later one differs", r->source,
             shape_text(r->arena, &r->shape));
    }
    for (size_t i = 0; i < json_array_size(json); i++) {
        read_elements(r, json_array_get(json, i), axis + 1);
    }
    if (is_complex(json)) {
        PUSH(r->arena, &r->numbers,
             (Number){read_real(r, json_object_get(json, "re")), (double)read_real(r, json_object_get(json, "im"))});
        r->type = TYPE_COMPLEX128;
    } else if (!is_list) {
        PUSH(r->arena, &r->numbers, (Number){read_real(r, json), 0});
    }
}

/* Whole numbers stay integers if float64 would round one of them, even where another is written as 4.0. */
static DType exact_type(const JsonReader *r) {
    bool would_round = false;
    DType type = TYPE_INT64;
    for (int i = 0; i < r->numbers.count; i++) {
        const long double number = r->numbers.items[i].real;
        if (number != truncl(number) || number < -0x1p63L || number >= 0x1p64L) {
            return TYPE_FLOAT64;
        }
        would_round |= (double)number != number;
        type = number >= 0x1p63L ? TYPE_UINT64 : type;
    }
    return would_round ? type : TYPE_FLOAT64;
}

static const Tensor *read_tensor(Arena *arena, const json_t *json, const char *source) {
    JsonReader r = {.arena = arena_child(arena), .source = source};
    for (const json_t *first = json; json_is_array(first); first = json_array_get(first, 0)) {
        shape_append(arena, &r.shape, (int64_t)json_array_size(first));
    }
    read_elements(&r, json, 0);
    r.type = r.type == TYPE_FLOAT64 ? exact_type(&r) : r.type;
    for (int i = 0; i < r.numbers.count && r.type == TYPE_UINT64; i++) {
        r.type = r.numbers.items[i].real < 0 ? TYPE_FLOAT64 : TYPE_UINT64;
    }
    Tensor *tensor = tensor_new(arena, r.type ? r.type : TYPE_FLOAT64, &r.shape);
    for (int i = 0; i < r.numbers.count; i++) {
        tensor_set(tensor, i, r.numbers.items[i]);
    }
    arena_free(r.arena);
    return tensor;
}

/* When an allocation fails, jansson drops a character and reads on. So it allocates from an arena, which calls `fail`
 * instead. The arena is a thread-local because jansson's allocator hook takes no argument. */
static _Thread_local Arena *parsing_arena;

static void *allocate_for_parser(size_t size) {
    return arena_array(parsing_arena, size, 1);
}

static void leave_to_arena(void *memory) {
}

NamedTensors json_read(Arena *arena, Bytes text, const char *source) {
    Arena *scratch = arena_child(arena);
    const Text quoted = with_words_quoted(scratch, as_utf8(scratch, text));
    json_error_t error;
    parsing_arena = scratch;
    json_set_alloc_funcs(allocate_for_parser, leave_to_arena);
    json_t *json = json_loadb(text_string(&quoted), quoted.size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    if (!json) {
        fail(arena, "%s, line %d: this is not JSON: %s", source, error.line, error.text);
    }
    NamedTensors tensors = {0};
    if (!json_is_object(json) || is_complex(json)) {
        PUSH(arena, &tensors, (NamedTensor){NULL, read_tensor(arena, json, source)});
    } else {
        for (void *entry = json_object_iter(json); entry; entry = json_object_iter_next(json, entry)) {
            const char *key = formatted(arena, "%s", json_object_iter_key(entry));
            const char *label = formatted(scratch, "'%s' in %s", key, source);
            PUSH(arena, &tensors, (NamedTensor){key, read_tensor(arena, json_object_iter_value(entry), label)});
        }
    }
    arena_free(scratch);
    return tensors;
}
