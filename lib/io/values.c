#include "io/values.h"

#include "base/scramble.h"
#include "io/file.h"
#include "io/foreign.h"
#include "io/json.h"
#include "io/npy.h"
#include "io/number.h"
#include "io/picture.h"
#include "io/table.h"
#include "io/unicode.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool starts_with_word(const char *spelling, const char *word) {
    return starts_with(spelling, word) && strchr(":", spelling[strlen(word)]);
}

/* What a value such as ones:2x3 or random:2x3:-1..1 asks for. */
typedef struct FillSpec {
    Shape shape;
    double low;
    double high;
} FillSpec;

static bool parse_sizes(Arena *arena, char *text, Shape *shape) {
    *shape = SCALAR_SHAPE;
    for (char *size = NULL; (size = strsep(&text, "x"));) {
        int64_t number = 0;
        if (!parse_integer(size, &number) || number < 0) {
            return false;
        }
        shape_append(arena, shape, number);
    }
    return true;
}

static bool parse_real(const char *text, double *real) {
    char *end = NULL;
    *real = strtod(text, &end);
    return end != text && !*end && isfinite(*real);
}

static FillSpec parse_fill_spec(Arena *arena, const char *spelling, const Recipient *recipient) {
    char *rest = formatted(arena, "%s", spelling);
    const char *kind = strsep(&rest, ":");
    FillSpec spec = {recipient->shape, str_equal(kind, "ones"), !str_equal(kind, "zeros")};
    for (int axis = 0; axis < spec.shape.rank; axis++) {
        spec.shape.dims[axis] = spec.shape.dims[axis] == UNKNOWN ? 1 : spec.shape.dims[axis];
    }
    for (char *part = NULL; (part = strsep(&rest, ":"));) {
        char *dots = str_equal(kind, "random") ? strstr(part, "..") : NULL;
        if (dots) {
            *dots = '\0';
        }
        if (dots ? !parse_real(part, &spec.low) || !parse_real(dots + 2, &spec.high) || spec.low > spec.high
                 : !parse_sizes(arena, part, &spec.shape)) {
            fail(arena, "'%s' is not of the form ones:2x3 or random:2x3:-1..1", spelling);
        }
    }
    if (spec.shape.rank == UNKNOWN) {
        fail(arena, "the shape of '%s' is not known; give one, as in %s:2x3", recipient->name, kind);
    }
    return spec;
}

static double uniform(const FillSpec *spec, uint64_t bits, bool is_integral) {
    const double offset = unit_fraction(bits) * (spec->high - spec->low + is_integral);
    return spec->low + (is_integral ? floor(offset) : offset);
}

/* Floats, and both parts of a random complex number, are uniform in [low, high), and integers in [low, high]. */
static const Tensor *generate(Arena *arena, const char *spelling, const Recipient *recipient) {
    const FillSpec spec = parse_fill_spec(arena, spelling, recipient);
    Tensor *tensor =
        tensor_new(arena, type_in(recipient->type, PLAIN_DATA) ? recipient->type : TYPE_FLOAT32, &spec.shape);
    const bool is_integral = !type_in(tensor->type, TRAINABLE);
    const bool has_random_imaginary = type_in(tensor->type, COMPLEXES) && starts_with_word(spelling, "random");
    const uint64_t place = ((uint64_t)recipient->series << 32) + recipient->position;
    const uint64_t stream = scrambled(scrambled(arena_context(arena)->settings.seed) + place);
    const int64_t count = tensor_count(tensor);
    const int64_t distinct = starts_with_word(spelling, "random") || spec.low != spec.high ? count : min_i64(count, 1);
    for (int64_t i = 0; i < distinct; i++) {
        const uint64_t bits = scrambled(stream + scrambled(i));
        const double imaginary = has_random_imaginary ? uniform(&spec, scrambled(bits), false) : 0;
        if (!tensor_set(tensor, i, (Number){uniform(&spec, bits, is_integral), imaginary})) {
            fail(arena, "'%s' is %s, which cannot hold the range of '%s'", recipient->name, type_name(tensor->type),
                 spelling);
        }
    }
    const size_t bytes = tensor_bytes(tensor);
    for (size_t done = distinct * type_size(tensor->type); done < bytes; done *= 2) {
        memcpy((char *)tensor->data + done, tensor->data, min_i64((int64_t)done, (int64_t)(bytes - done)));
    }
    return tensor;
}

static bool is_fill(const char *spelling) {
    return starts_with_word(spelling, "zeros") || starts_with_word(spelling, "ones") ||
           starts_with_word(spelling, "random");
}

static bool names_file(const char *spelling) {
    return str_equal(spelling, "-") || file_exists(spelling);
}

static bool is_literal(const char *spelling) {
    return *spelling == '[' || *spelling == '{' || real_read(spelling).type;
}

static NamedTensors only(Arena *arena, const Tensor *tensor) {
    return (NamedTensors){CLONE(arena, NamedTensor, (&(NamedTensor){NULL, tensor})), 1, 1};
}

/* Guesses the format of a file without an extension, such as a pipe. JSON is a list, an object or a single word. */
static bool looks_like_table(Arena *arena, Bytes bytes) {
    static const char BLANKS[] = " \t\r\n";
    Arena *scratch = arena_child(arena);
    const Bytes text = as_utf8(scratch, (Bytes){bytes.data, (size_t)min_i64((int64_t)bytes.size, BUFSIZ)});
    const char *start = substring(scratch, (const char *)text.data, text.size);
    start += strspn(start, BLANKS);
    const char *rest = start + strcspn(start, ",; \t\r\n");
    const bool is_table = !strchr("[{", *start) && rest[strspn(rest, BLANKS)];
    arena_free(scratch);
    return is_table;
}

static Bytes readable_bytes(Arena *arena, const char *path) {
    const Bytes bytes = gunzipped(arena, file_read(arena, path), file_display_name(path));
    refuse_foreign_format(arena, bytes, file_display_name(path));
    return bytes;
}

/* numpy.savez calls an array arr_0 if it is given no name. */
static NamedTensors read_archive(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient,
                                 NamedTensors *others) {
    const NamedTensors arrays = npz_read(arena, bytes, name, recipient ? recipient->name : NULL, others);
    return arrays.count == 1 && str_equal(arrays.items->name, "arr_0") ? only(arena, arrays.items->tensor) : arrays;
}

typedef enum { NPZ_FILE, NPY_FILE, PICTURE_FILE, TABLE_FILE, JSON_FILE } FileKind;

static FileKind kind_of_file(Arena *arena, const char *path, Bytes bytes) {
    if (is_npz(bytes)) {
        return NPZ_FILE;
    }
    if (is_npy(bytes) || has_inner_extension(path, "npy") || has_inner_extension(path, "npz")) {
        return NPY_FILE;
    }
    if (is_picture(bytes) || has_inner_extension(path, "png") || has_inner_extension(path, "jpg") ||
        has_inner_extension(path, "jpeg")) {
        return PICTURE_FILE;
    }
    if (has_table_extension(path) ||
        (bytes.size > 0 && !has_inner_extension(path, "json") && looks_like_table(arena, bytes))) {
        return TABLE_FILE;
    }
    if (bytes.size == 0) {
        fail(arena, "%s is empty", file_display_name(path));
    }
    return JSON_FILE;
}

static NamedTensors read_contents(Arena *arena, const char *path, Bytes bytes, const Recipient *recipient,
                                  NamedTensors *others) {
    const char *name = file_display_name(path);
    switch (kind_of_file(arena, path, bytes)) {
    case NPZ_FILE:
        return read_archive(arena, bytes, name, recipient, others);
    case NPY_FILE:
        return only(arena, npy_read(arena, bytes, name));
    case PICTURE_FILE:
        return only(arena, picture_read(arena, bytes, name, recipient, 0, UINT8_MAX));
    case TABLE_FILE:
        return only(arena, table_read(arena, bytes, name, recipient));
    default:
        return json_read(arena, bytes, name);
    }
}

static NamedTensors read_file(Arena *arena, const char *path, const Recipient *recipient, NamedTensors *others) {
    return read_contents(arena, path, readable_bytes(arena, path), recipient, others);
}

/* Reads a picture with a range of values, as in cat.png:-1..1. It returns NULL if the text is not of that form. */
static const Tensor *read_ranged_picture(Arena *arena, const char *spelling, const Recipient *recipient) {
    char *path = formatted(arena, "%s", spelling);
    char *colon = strrchr(path, ':');
    char *dots = colon ? strstr(colon, "..") : NULL;
    if (!dots) {
        return NULL;
    }
    *colon = *dots = '\0';
    double low = 0;
    double high = 0;
    if (!parse_real(colon + 1, &low) || !parse_real(dots + 2, &high)) {
        fail(arena, "'%s' is not of the form cat.png:-1..1", spelling);
    }
    return picture_read(arena, readable_bytes(arena, path), file_display_name(path), recipient, low, high);
}

NamedTensors values_read_whole(Arena *arena, const char *path, NamedTensors *others) {
    return read_file(arena, path, NULL, others);
}

NamedTensors values_read(Arena *arena, const char *spelling, const Recipient *recipient) {
    if (is_fill(spelling)) {
        return only(arena, recipient ? generate(arena, spelling, recipient) : NULL);
    }
    if (is_literal(spelling)) {
        const char *source = recipient ? formatted(arena, "the value for '%s'", recipient->name) : "the value";
        return json_read(arena, (Bytes){(const uint8_t *)spelling, strlen(spelling)}, source);
    }
    if (names_file(spelling)) {
        return read_file(arena, spelling, recipient, NULL);
    }
    const Tensor *picture = read_ranged_picture(arena, spelling, recipient);
    if (!picture) {
        fail(arena, "'%s' is no file that exists, and no value such as 1.5, [[1,2],[3,4]], ones or random:2x3",
             spelling);
    }
    return only(arena, picture);
}

ValueRows values_read_rows(Arena *arena, const char *spelling, const Recipient *recipient) {
    if (is_fill(spelling) || is_literal(spelling) || !names_file(spelling)) {
        return (ValueRows){.whole = values_read(arena, spelling, recipient)};
    }
    const char *name = file_display_name(spelling);
    const PagedBytes file = gunzipped_paged(arena, file_read_paged(arena, spelling), name);
    refuse_foreign_format(arena, file.bytes, name);
    const FileKind kind = kind_of_file(arena, spelling, file.bytes);
    if (is_npy(file.bytes)) {
        return (ValueRows){.array = npy_open(arena, file.bytes, name), .mapping = file.mapping};
    }
    RowStream *stream = kind == TABLE_FILE  ? table_rows(arena, file, name, recipient)
                        : kind == JSON_FILE ? json_rows(arena, file, name, recipient->name)
                                            : NULL;
    return stream ? (ValueRows){stream}
                  : (ValueRows){.whole = read_contents(arena, spelling, file.bytes, recipient, NULL)};
}

/* Nested lists cannot show the sizes that follow a zero: [] may stand for the shape [0,3]. */
static const Tensor *with_hidden_axes(Arena *arena, const Tensor *tensor, const Shape *wanted) {
    if (size_from_end(&tensor->shape, 1) != 0 || tensor->shape.rank >= wanted->rank) {
        return tensor;
    }
    Shape shape = tensor->shape;
    for (int axis = shape.rank; axis < wanted->rank; axis++) {
        shape_append(arena, &shape, max_i64(wanted->dims[axis], 0));
    }
    return shape_compatible(&shape, wanted) ? tensor_new(arena, tensor->type, &shape) : tensor;
}

static bool is_finite(Number number) {
    return isfinite(number.real) && isfinite(number.imaginary);
}

static void warn_of_overflow(Arena *arena, const Tensor *given, const Tensor *converted, const char *what) {
    for (int64_t i = 0, count = tensor_is_finite(converted) ? 0 : tensor_count(given); i < count; i++) {
        if (!is_finite(tensor_get(converted, i)) && is_finite(tensor_get(given, i))) {
            warn(arena, "%s has numbers too large for %s, which become infinite", what, type_name(converted->type));
            return;
        }
    }
}

const Tensor *value_fitted(Arena *arena, const Tensor *tensor, const Recipient *recipient) {
    tensor = with_hidden_axes(arena, tensor, &recipient->shape);
    if (!shape_compatible(&tensor->shape, &recipient->shape)) {
        fail(arena, "'%s' has the shape %s, and the value for it has %s", recipient->name,
             shape_text(arena, &recipient->shape), shape_text(arena, &tensor->shape));
    }
    const char *what = formatted(arena, "the value for '%s'", recipient->name);
    const Tensor *converted = tensor_converted(arena, tensor, recipient->type ? recipient->type : tensor->type, what);
    if (converted != tensor) {
        warn_of_overflow(arena, tensor, converted, what);
    }
    return converted;
}
