/* A caller's tensor: a value, a variable, or a symbol that stands for a value in a trace. */
#ifndef GTAPE_API_TENSOR_H
#define GTAPE_API_TENSOR_H

#include "api/object.h"

struct gtape_tensor {
    Object object;
    Tensor value;        /* a symbol has no data */
    gtape_tensor *owner; /* of the data, which never changes */
    const char *name;
    uint64_t trace; /* the serial of a symbol's trace */
    bool is_variable;
    bool is_trainable;
};

typedef VECTOR(gtape_tensor *) Handles;

/* Copies the data, if there is any. `name` may be NULL. */
gtape_tensor *handle_new(gtape_context *context, const Tensor *value, const char *name);

/* Another tensor with the value that this one has now. */
gtape_tensor *handle_sharing(gtape_tensor *tensor, const char *name);

gtape_tensor *variable_new(gtape_tensor *initial, const char *name, bool is_trainable);

/* A type and a shape that a caller gave, with no data. Fails if they are unsound. */
Tensor form_given(gtape_context *context, int type, const int64_t *dims, int rank);

/* Fails, naming `what`, unless `data` and `size` are a buffer for exactly this tensor. */
void require_buffer(gtape_context *context, const Tensor *tensor, const void *data, int64_t size, const char *what);

/* Fails on a boolean that is neither 0 nor 1, which kernels would take for a number. */
void require_sound_elements(gtape_context *context, const Tensor *tensor, const char *what);

/* As "float32 [?,2]". */
const char *form_text(Arena *arena, const Tensor *tensor);

/* The tensors' values, side by side. */
Tensor *values_side_by_side(Arena *arena, Handles tensors);

/* Gives the caller its hold on each. It cannot fail, so it is the last thing that a call does. */
void hand_out(gtape_tensor **destination, gtape_tensor *const *tensors, int count);

#endif
