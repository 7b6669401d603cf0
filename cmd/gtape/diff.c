/* `gtape diff` compares two files of results, array by array. */
#include "check/report.h"
#include "cmd/gtape/commands.h"
#include "io/file.h"
#include "io/number.h"
#include "io/table.h"
#include "io/values.h"

#include <inttypes.h>
#include <math.h>

/* An element whose terms cancel has as much rounding error as the array's large elements. So the default `atol` is this
 * fraction of what `rtol` allows the largest element, which comes to about ten times float32's rounding. */
static const double NOISE_FRACTION = 1e-2;

/* A logit at or below this value has been masked out, so its size says nothing of the rounding in the others. */
static const double MASK = -1e4;

static long double magnitude_of(Number n) {
    return hypotl(n.real, n.imaginary);
}

static long double default_atol(const Tensor *a, const Tensor *b, double rtol) {
    long double largest = 0;
    for (int64_t i = 0, count = tensor_count(b); i < count; i++) {
        const Number y = tensor_get(b, i);
        const bool is_mask = y.real <= MASK && (float)y.real == (float)tensor_get(a, i).real;
        largest = isfinite(magnitude_of(y)) && !is_mask ? fmaxl(largest, magnitude_of(y)) : largest;
    }
    return NOISE_FRACTION * rtol * largest;
}

/* Integers have no rounding, so two arrays of them must be equal unless the user sets a tolerance. */
static Tolerance tolerance_for(const Tensor *a, const Tensor *b, const Options *o) {
    const bool are_exact = !type_in(a->type, TRAINABLE) && !type_in(b->type, TRAINABLE);
    if (!isnan(o->atol)) {
        return (Tolerance){o->rtol, o->atol};
    }
    return are_exact ? (Tolerance){o->rtol == DEFAULT_RTOL ? 0 : o->rtol, 0}
                     : (Tolerance){o->rtol, (double)default_atol(a, b, o->rtol)};
}

static bool is_close(Number a, Number b, Tolerance tolerance) {
    const long double distance = hypotl(a.real - b.real, a.imaginary - b.imaginary);
    const long double bound = tolerance.absolute + tolerance.relative * magnitude_of(b);
    return (a.real == b.real && a.imaginary == b.imaginary) || (isfinite(distance) && distance <= bound);
}

/* A table always has two axes, whatever was written to it. So it takes the shape of the other array if that fits. */
static const Tensor *shaped_like(Arena *arena, const char *path, const Tensor *tensor, const Tensor *counterpart) {
    const int64_t width = counterpart->shape.rank < 2 ? 1 : size_from_end(&counterpart->shape, 1);
    const bool fits = has_table_extension(path) && tensor_count(tensor) == tensor_count(counterpart) &&
                      size_from_end(&tensor->shape, 1) == width;
    return fits ? CLONE(arena, Tensor, (&(Tensor){tensor->type, counterpart->shape, tensor->data})) : tensor;
}

static Finding compare_arrays(const Invocation *call, const Tensor *a, const Tensor *b) {
    Arena *arena = call->arena;
    a = shaped_like(arena, call->options->operands.items[0], a, b);
    b = shaped_like(arena, call->options->operands.items[1], b, a);
    if (!shape_equal(&a->shape, &b->shape)) {
        return (Finding){STATUS_FAIL, formatted(arena, "the shapes are %s and %s", shape_text(arena, &a->shape),
                                                shape_text(arena, &b->shape))};
    }
    const Tolerance tolerance = tolerance_for(a, b, call->options);
    int64_t differing = 0;
    int64_t worst = 0;
    long double widest = -1;
    for (int64_t i = 0, count = tensor_count(a); i < count; i++) {
        const Number x = tensor_get(a, i);
        const Number y = tensor_get(b, i);
        if (!is_close(x, y, tolerance)) {
            const long double gap = hypotl(x.real - y.real, x.imaginary - y.imaginary);
            differing++;
            worst = gap <= widest || isnan(widest) ? worst : i;
            widest = worst == i ? gap : widest;
        }
    }
    if (differing == 0) {
        return (Finding){STATUS_PASS};
    }
    const char *index = index_text(arena, &a->shape, worst);
    return (Finding){
        STATUS_FAIL,
        formatted(arena, "%" PRId64 " of %" PRId64 " elements differ; the most at %s, where they are %s and %s",
                  differing, tensor_count(a), index, element_text(arena, a, worst), element_text(arena, b, worst)),
        .index = index};
}

/* A text report lists only the keys that differ. */
static void write_report(const Invocation *call, const ReportLines *lines) {
    const Options *o = call->options;
    const Report report = {call->arena, call->sink, report_style(o->report_format, o->output), "file", "key"};
    if (report.style != REPORT_TEXT) {
        report_begin(&report);
        report_group(&report, (ReportGroup){file_display_name(*o->operands.items)}, lines);
        report_end(&report);
    }
    for (const ReportLine *line = lines->items; line < lines->items + lines->count; line++) {
        if (line->finding.status && report.style == REPORT_TEXT) {
            sink_print(call->sink, "%s: %s\n", printable(call->arena, line->name), line->finding.reason);
        }
        call->outcome->status = line->finding.status ? EXIT_DIFFERENT : call->outcome->status;
    }
}

/* An archive may hold strings and objects, which can be compared only as bytes. */
static Finding compare_bytes(const Invocation *call, const Tensor *a, const Tensor *b) {
    const bool are_equal = tensor_bytes(a) == tensor_bytes(b) && memcmp(a->data, b->data, tensor_bytes(a)) == 0;
    return are_equal ? (Finding){STATUS_PASS} : (Finding){STATUS_FAIL, "they hold no numbers, and their bytes differ"};
}

typedef Finding (*Comparer)(const Invocation *call, const Tensor *a, const Tensor *b);

enum { FILES = 2 };

static void compare_by_key(const Invocation *call, const NamedTensors sides[FILES], Comparer compare,
                           ReportLines *lines) {
    HashMap by_key[FILES] = {{0}};
    for (int s = 0; s < FILES; s++) {
        for (const NamedTensor *item = sides[s].items; item < sides[s].items + sides[s].count; item++) {
            hash_map_put(call->arena, &by_key[s], item->name, item->tensor);
        }
    }
    for (int s = 0; s < FILES; s++) {
        for (const NamedTensor *item = sides[s].items; item < sides[s].items + sides[s].count; item++) {
            const Tensor *counterpart = hash_map_get(&by_key[!s], item->name);
            if (!counterpart) {
                const char *reason =
                    formatted(call->arena, "only in %s", file_display_name(call->options->operands.items[s]));
                PUSH(call->arena, lines, (ReportLine){item->name, {STATUS_FAIL, reason}});
            } else if (s == 0) {
                PUSH(call->arena, lines, (ReportLine){item->name, compare(call, item->tensor, counterpart)});
            }
        }
    }
}

void command_diff(const Invocation *call) {
    NamedTensors arrays[FILES];
    NamedTensors others[FILES] = {{0}};
    for (int s = 0; s < FILES; s++) {
        const char *path = call->options->operands.items[s];
        if (!str_equal(path, "-") && !file_exists(path)) {
            fail(call->arena, "there is no file %s", path);
        }
        arrays[s] = values_read_whole(call->arena, path, &others[s]);
    }
    /* An array without a name is compared with the other file's only array. */
    for (int s = 0; s < FILES; s++) {
        const NamedTensors *other = &arrays[!s];
        if (arrays[s].count == 1 && !arrays[s].items->name) {
            arrays[s].items->name = other->count == 1 && other->items->name ? other->items->name : "the array";
        }
    }
    ReportLines lines = {0};
    compare_by_key(call, arrays, compare_arrays, &lines);
    compare_by_key(call, others, compare_bytes, &lines);
    write_report(call, &lines);
}
