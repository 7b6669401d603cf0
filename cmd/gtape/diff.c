#include "cmd/gtape/commands.h"
#include "io/file.h"
#include "io/number.h"
#include "io/table.h"
#include "io/values.h"

#include <inttypes.h>
#include <math.h>

static bool is_close(Number a, Number b, const Options *o) {
    const long double distance = hypotl(a.real - b.real, a.imaginary - b.imaginary);
    const long double bound = (isnan(o->atol) ? 1e-7 : o->atol) + o->rtol * hypotl(b.real, b.imaginary);
    return (a.real == b.real && a.imaginary == b.imaginary) || (isfinite(distance) && distance <= bound);
}

/* A table has two axes, whatever was written to it. */
static const Tensor *shaped_as_twin(Arena *arena, const char *path, const Tensor *tensor, const Tensor *twin) {
    const int64_t width = twin->shape.rank < 2 ? 1 : size_from_end(&twin->shape, 1);
    const bool fits = has_table_extension(path) && tensor_count(tensor) == tensor_count(twin) &&
                      size_from_end(&tensor->shape, 1) == width;
    return fits ? CLONE(arena, Tensor, (&(Tensor){tensor->type, twin->shape, tensor->data})) : tensor;
}

/* Returns whether they differ. */
static bool report_difference(const Invocation *call, const char *key, const Tensor *a, const Tensor *b) {
    Arena *arena = call->arena;
    a = shaped_as_twin(arena, call->options->operands.items[0], a, b);
    b = shaped_as_twin(arena, call->options->operands.items[1], b, a);
    if (!shape_equal(&a->shape, &b->shape)) {
        sink_print(call->sink, "%s: the shapes are %s and %s\n", key, shape_text(arena, &a->shape),
                   shape_text(arena, &b->shape));
        return true;
    }
    int64_t differing = 0;
    int64_t worst = 0;
    long double widest = -1;
    for (int64_t i = 0, count = tensor_count(a); i < count; i++) {
        const Number x = tensor_get(a, i);
        const Number y = tensor_get(b, i);
        if (!is_close(x, y, call->options)) {
            const long double gap = hypotl(x.real - y.real, x.imaginary - y.imaginary);
            differing++;
            worst = gap <= widest || isnan(widest) ? worst : i;
            widest = worst == i ? gap : widest;
        }
    }
    if (differing) {
        sink_print(call->sink,
                   "%s: %" PRId64 " of %" PRId64 " elements differ; the most at %s, where they are %s and %s\n", key,
                   differing, tensor_count(a), index_text(arena, &a->shape, worst), element_text(arena, a, worst),
                   element_text(arena, b, worst));
    }
    return differing > 0;
}

static NamedTensors read_results(Arena *arena, const char *path) {
    if (!same(path, "-") && !file_exists(path)) {
        fail(arena, "there is no file %s", path);
    }
    return values_read(arena, strchr(path, '/') || same(path, "-") ? path : formatted(arena, "./%s", path), NULL);
}

void command_diff(const Invocation *call) {
    const char *const *paths = call->options->operands.items;
    NamedTensors sides[] = {read_results(call->arena, paths[0]), read_results(call->arena, paths[1])};
    Table by_key[LENGTH(sides)] = {{0}};
    for (int s = 0; s < LENGTH(sides); s++) {
        /* A bare array stands for the other side's only one. */
        const NamedTensors *other = &sides[!s];
        for (NamedTensor *item = sides[s].items; item < sides[s].items + sides[s].count; item++) {
            item->name = item->name                                ? item->name
                         : other->count == 1 && other->items->name ? other->items->name
                                                                   : "the array";
            table_put(call->arena, &by_key[s], item->name, item->tensor);
        }
    }
    for (int s = 0; s < LENGTH(sides); s++) {
        for (const NamedTensor *item = sides[s].items; item < sides[s].items + sides[s].count; item++) {
            const Tensor *twin = table_get(&by_key[!s], item->name);
            const char *key = printable(call->arena, item->name);
            if (!twin) {
                sink_print(call->sink, "%s: only in %s\n", key, file_display_name(paths[s]));
            }
            if (!twin || (s == 0 && report_difference(call, key, item->tensor, twin))) {
                call->outcome->status = EXIT_DIFFERENT;
            }
        }
    }
}
