#include "session/index.h"

#include "base/text.h"
#include "ops/formula.h"

/* An index in the form that StridedSlice takes. Each mask has one bit for each item between the commas. */
typedef struct StridedIndex {
    Ints begins, ends, strides;
    int64_t open_begins, open_ends, ellipses, new_axes, single;
} StridedIndex;

static bool parse_slice(char *item, StridedIndex *index, int entry) {
    int64_t *const fields[] = {&index->begins.at[entry], &index->ends.at[entry], &index->strides.at[entry]};
    int64_t *const open[] = {&index->open_begins, &index->open_ends, &(int64_t){0}};
    for (int i = 0; i < LENGTH(fields) && item; i++) {
        const char *field = strsep(&item, ":");
        if (!*field) {
            *open[i] |= INT64_C(1) << entry;
        } else if (!parse_integer(field, fields[i])) {
            return false;
        }
    }
    return item == NULL;
}

static bool parse_item(Arena *arena, char *item, StridedIndex *index) {
    const int entry = index->begins.count;
    ints_append(arena, &index->begins, 0);
    ints_append(arena, &index->ends, 0);
    ints_append(arena, &index->strides, 1);
    if (strchr(item, ':')) {
        return parse_slice(item, index, entry);
    }
    int64_t *mask = str_equal(item, "...")    ? &index->ellipses
                    : str_equal(item, "None") ? &index->new_axes
                                              : &index->single;
    *mask |= INT64_C(1) << entry;
    const bool is_sound = mask != &index->single || parse_integer(item, &index->begins.at[entry]);
    index->ends.at[entry] = index->begins.at[entry] + 1;
    return is_sound;
}

Value value_indexed(Graph *g, Value x, const char *index) {
    Text packed = {.arena = g->arena};
    for (const char *c = index; *c; c++) {
        text_append(&packed, c, *c != ' ');
    }
    StridedIndex parsed = {0};
    char *rest = formatted(g->arena, "%s", text_string(&packed));
    for (char *item = NULL; (item = strsep(&rest, ","));) {
        if (!parse_item(g->arena, item, &parsed)) {
            fail(g->arena, "[%s] is not an index of integers, slices, ... and None", index);
        }
    }
    const Attrs masks = ATTRS(INT_ATTR("begin_mask", parsed.open_begins), INT_ATTR("end_mask", parsed.open_ends),
                              INT_ATTR("ellipsis_mask", parsed.ellipses), INT_ATTR("new_axis_mask", parsed.new_axes),
                              INT_ATTR("shrink_axis_mask", parsed.single));
    const int count = parsed.begins.count;
    return APPLY_WITH(g, "StridedSlice", masks, x, int_vector(g, parsed.begins.at, count),
                      int_vector(g, parsed.ends.at, count), int_vector(g, parsed.strides.at, count));
}
