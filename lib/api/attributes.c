#include "api/attributes.h"

#include "ops/attr_text.h"
#include "session/expression/syntax.h"

#include <inttypes.h>

#define SPACES " \t\n"

Attrs options_read(Arena *arena, const char *text, const char *known) {
    const Attrs options = attrs_read(arena, text);
    for (int i = 0; i < options.count; i++) {
        if (!strstr(formatted(arena, " %s ", known), formatted(arena, " %s ", options.items[i].name))) {
            fail(arena, "'%s' is none of: %s", options.items[i].name, known);
        }
    }
    return options;
}

bool option_bool(Arena *arena, Attrs options, const char *name, bool usual) {
    const Attr *given = attrs_find(options, name);
    if (given && (given->is_list || given->kind != ATTR_BOOL)) {
        fail(arena, "%s must be true or false", name);
    }
    return given ? given->items->integer != 0 : usual;
}

int64_t option_integer(Arena *arena, Attrs options, const char *name, int64_t usual, int64_t low, int64_t high) {
    const Attr *given = attrs_find(options, name);
    if (given &&
        (given->is_list || given->kind != ATTR_INT || given->items->integer < low || given->items->integer > high)) {
        fail(arena, "%s must be an integer from %" PRId64 " to %" PRId64, name, low, high);
    }
    return given ? given->items->integer : usual;
}

const char *option_string(Arena *arena, Attrs options, const char *name) {
    const Attr *given = attrs_find(options, name);
    if (given && (given->is_list || given->kind != ATTR_STRING)) {
        fail(arena, "%s must be a string in quotes", name);
    }
    return given ? given->items->string : NULL;
}

Strings names_read(Arena *arena, const char *text, const char *what) {
    Strings names = {0};
    HashMap seen = {0};
    for (const char *rest = text && *text ? text : NULL; rest;) {
        const size_t length = expression_length(rest);
        char *name = substring(arena, rest, length);
        rest = rest[length] ? rest + length + 1 : NULL;
        name += strspn(name, SPACES);
        for (char *end = name + strlen(name); end > name && strchr(SPACES, end[-1]); end--) {
            end[-1] = '\0';
        }
        if (!*name || hash_map_get(&seen, name)) {
            fail(arena, "%s: the name '%s' is %s", what, name, *name ? "given twice" : "empty");
        }
        hash_map_put(arena, &seen, name, name);
        PUSH(arena, &names, name);
    }
    return names;
}
