/* Reads and writes .npy files: a magic string, a header that is a Python dictionary, and then the raw elements. */
#include "io/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define MAGIC "\x93NUMPY"

enum { VERSION_AT = 6, LENGTH_AT = 8, HEADER_ALIGNMENT = 64 };

static const char *const type_codes[TYPE_COUNT] = {
    [TYPE_FLOAT16] = "f2",     [TYPE_FLOAT32] = "f4", [TYPE_FLOAT64] = "f8", [TYPE_COMPLEX64] = "c8",
    [TYPE_COMPLEX128] = "c16", [TYPE_INT8] = "i1",    [TYPE_INT16] = "i2",   [TYPE_INT32] = "i4",
    [TYPE_INT64] = "i8",       [TYPE_UINT8] = "u1",   [TYPE_UINT16] = "u2",  [TYPE_UINT32] = "u4",
    [TYPE_UINT64] = "u8",      [TYPE_BOOL] = "b1",
};

bool is_npy(Bytes bytes) {
    return bytes_start_with(bytes, MAGIC);
}

/* Returns the text that follows `key` and its colon in the header. */
static const char *header_field(Arena *arena, const char *header, const char *key, const char *name) {
    const char *found = strstr(header, key);
    found = found ? strchr(found, ':') : NULL;
    if (!found) {
        fail(arena, "%s: the NumPy header has no '%s'", name, key);
    }
    return found + 1 + strspn(found + 1, " ");
}

/* Returns a type code such as "<f4", or "" for a structured array, whose description is a list. */
static const char *type_description(Arena *arena, const char *header, const char *name) {
    const char *field = header_field(arena, header, "descr", name);
    return *field == '\'' || *field == '"' ? substring(arena, field + 1, strcspn(field + 1, "'\"")) : "";
}

static DType described_type(const char *descr) {
    for (DType type = TYPE_FLOAT32; type < TYPE_COUNT; type++) {
        if (type_codes[type] && str_equal(type_codes[type], descr + strspn(descr, "<>|="))) {
            return type;
        }
    }
    return TYPE_NONE;
}

static DType parse_type(Arena *arena, const char *descr, const char *name) {
    if (described_type(descr)) {
        return described_type(descr);
    }
    if (descr[strspn(descr, "<>|=")] == 'O') {
        fail(arena, "%s holds pickled Python objects; save an array of numbers", name);
    }
    fail(arena, "%s holds %s, and gtape reads only numbers and booleans", name,
         *descr ? formatted(arena, "the type '%s'", descr) : "records");
}

static Shape parse_shape(Arena *arena, const char *field, const char *name) {
    Shape shape = SCALAR_SHAPE;
    const char *at = field + (*field == '(');
    while (isdigit((uint8_t) * (at += strspn(at, " ,L")))) {
        char *end = NULL;
        shape_append(arena, &shape, strtoll(at, &end, 10));
        at = end;
    }
    if (*field != '(' || *at != ')') {
        fail(arena, "%s: the NumPy header's shape is damaged", name);
    }
    shape_validate(arena, &shape);
    return shape;
}

const Tensor *npy_part(Arena *arena, const NpyArray *array, int64_t first, const Shape *shape) {
    const Tensor *stored = &array->stored;
    const int size = type_size(stored->type);
    if (!array->is_swapped && !array->is_fortran && stored->type != TYPE_BOOL) {
        return CLONE(arena, Tensor, (&(Tensor){stored->type, *shape, (char *)stored->data + first * size}));
    }
    Tensor *tensor = tensor_new(arena, stored->type, shape);
    const int flip = array->is_swapped ? type_size(type_real_part(tensor->type)) - 1 : 0;
    const uint8_t *from = stored->data;
    uint8_t *to = tensor->data;
    for (int64_t index = 0, count = tensor_count(tensor); index < count; index++) {
        int64_t source = array->is_fortran ? 0 : first + index;
        for (int64_t axis = stored->shape.rank - 1, rest = first + index; array->is_fortran && axis >= 0; axis--) {
            source = source * stored->shape.dims[axis] + rest % stored->shape.dims[axis];
            rest /= stored->shape.dims[axis];
        }
        for (int byte = 0; byte < size; byte++) {
            const uint8_t value = from[source * size + (byte ^ flip)];
            to[index * size + byte] = tensor->type == TYPE_BOOL ? value != 0 : value;
        }
    }
    return tensor;
}

typedef struct NpyHeader {
    const char *text;
    size_t end; /* where the elements start */
} NpyHeader;

static NpyHeader read_header(Arena *arena, Bytes bytes, const char *name) {
    const size_t width = bytes.size > VERSION_AT && bytes.data[VERSION_AT] == 1 ? 2 : 4;
    uint32_t length = 0;
    if (!is_npy(bytes)) {
        fail(arena, "%s is not a NumPy array", name);
    }
    if (bytes.size >= LENGTH_AT + width) {
        memcpy(&length, bytes.data + LENGTH_AT, width);
    }
    const size_t start = LENGTH_AT + width + length;
    if (bytes.size < start) {
        fail(arena, "%s is truncated in its NumPy header", name);
    }
    return (NpyHeader){substring(arena, (const char *)bytes.data + LENGTH_AT + width, length), start};
}

bool npy_holds_numbers(Arena *arena, Bytes bytes, const char *name) {
    return described_type(type_description(arena, read_header(arena, bytes, name).text, name)) != TYPE_NONE;
}

NpyArray npy_open(Arena *arena, Bytes bytes, const char *name) {
    const NpyHeader whole = read_header(arena, bytes, name);
    const char *header = whole.text;
    const size_t start = whole.end;
    const char *descr = type_description(arena, header, name);
    const Tensor stored = {parse_type(arena, descr, name),
                           parse_shape(arena, header_field(arena, header, "shape", name), name),
                           (void *)(bytes.data + start)};
    if (bytes.size - start != tensor_bytes(&stored)) {
        fail(arena, "%s %s: the shape %s takes %zu bytes, and it has %zu", name,
             bytes.size - start < tensor_bytes(&stored) ? "is truncated" : "holds more than one array",
             shape_text(arena, &stored.shape), tensor_bytes(&stored), bytes.size - start);
    }
    return (NpyArray){stored, *descr == '>', starts_with(header_field(arena, header, "fortran_order", name), "True")};
}

const Tensor *npy_read(Arena *arena, Bytes bytes, const char *name) {
    const NpyArray array = npy_open(arena, bytes, name);
    return npy_part(arena, &array, 0, &array.stored.shape);
}

NpyFile npy_encode(Arena *arena, const NamedTensor *array) {
    const Tensor *tensor = array->tensor;
    tensor = tensor_converted(arena, tensor, tensor->type == TYPE_BFLOAT16 ? TYPE_FLOAT32 : tensor->type, array->name);
    Text header = {.arena = arena};
    text_append(&header, MAGIC "\1\0\0\0", LENGTH_AT + 2);
    text_print(&header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
               type_size(tensor->type) == 1 ? '|' : '<', type_codes[tensor->type]);
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        text_print(&header, "%" PRId64 ", ", tensor->shape.dims[axis]);
    }
    text_print(&header, "), }");
    text_print(&header, "%*s\n", (int)(-(header.size + 1) % HEADER_ALIGNMENT), "");
    const uint16_t length = (uint16_t)(header.size - LENGTH_AT - 2);
    memcpy(header.data + LENGTH_AT, &length, sizeof length);
    return (NpyFile){{(const uint8_t *)header.data, header.size}, {tensor->data, tensor_bytes(tensor)}};
}

void npy_write(Arena *arena, Sink *sink, const NamedTensor *array) {
    const NpyFile file = npy_encode(arena, array);
    sink_write(sink, file.header.data, file.header.size);
    sink_write(sink, file.data.data, file.data.size);
}
