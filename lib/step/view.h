/* Buffers, and strided views of them. Making a view moves no data. */
#ifndef GTAPE_STEP_VIEW_H
#define GTAPE_STEP_VIEW_H

#include "tensor/tensor.h"

typedef enum {
    BUFFER_SCRATCH,  /* lives in the plan's arena, between its first write and its last read */
    BUFFER_CONSTANT, /* `data` is set when it is made */
    BUFFER_INPUT,    /* `data` is set before each run */
    BUFFER_OUTPUT,   /* likewise */
} BufferKind;

typedef struct Buffer {
    void *data;
    uint64_t version; /* of an input: the same in two runs only if its contents are; 0 if that is unknown */
    int64_t count;
    DType type;
    BufferKind kind;
    int id;
} Buffer;

/* The offset and strides count elements. A stride may be negative, and is 0 on an axis of size 1. */
typedef struct View {
    Buffer *buffer;
    int64_t offset;
    const Shape *shape;
    const int64_t *strides;
} View;

static inline DType view_type(View view) {
    return view.buffer->type;
}

static inline int64_t view_count(View view) {
    return shape_count(view.shape);
}

static inline char *view_data(View view) {
    return (char *)view.buffer->data + view.offset * type_size(view.buffer->type);
}

static inline int64_t buffer_bytes(const Buffer *buffer) {
    return buffer->count * type_size(buffer->type);
}

/* All of a buffer, in C order. The view borrows `shape`. */
View view_whole(Arena *arena, Buffer *buffer, const Shape *shape);
View view_strided(Arena *arena, View base, const Shape *shape, const int64_t *strides);

/* Whether the elements lie side by side in C order, and whether they are also the whole buffer. */
bool view_is_dense(View view);
bool view_is_whole(View view);
bool view_equal(View a, View b);

/* How many different elements a view reaches, counting a repeated one once. */
int64_t view_footprint(View view);

/* The offset in the buffer of the element with this C-order index. */
int64_t view_locate(View view, int64_t index);

View view_broadcast(Arena *arena, View view, const Shape *shape);
View view_transposed(Arena *arena, View view, const int64_t *permutation);
View view_swapped(Arena *arena, View view, int axis, int other_axis);
View view_sliced(Arena *arena, View view, int axis, int64_t start, int64_t count, int64_t step);

/* Returns false if no strides give the view that shape. */
bool view_reshape(Arena *arena, View *view, const Shape *shape);

/* The view without axes of size 1, and with neighbours joined where one continues the other. */
int view_coalesce(View view, int64_t sizes[MAX_RANK], int64_t strides[MAX_RANK]);

#endif
