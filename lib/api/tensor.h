/* Defines the handle of a tensor, which is a value, a variable, or a symbol that stands for a value in a trace. */
#ifndef GTAPE_API_TENSOR_H
#define GTAPE_API_TENSOR_H

#include "api/object.h"

struct gtape_tensor {
    Object object;
    Tensor value;        /* A symbol has no data. */
    gtape_tensor *owner; /* The tensor that owns the data. Data never changes, so it can be shared. */
    const char *name;
    uint64_t trace; /* For a symbol, this is the serial of its trace. */
    bool is_variable;
    bool is_trainable;
};

typedef VECTOR(gtape_tensor *) Handles;

/* Makes a tensor with a copy of the data, or a symbol if there is no data. `name` may be NULL. */
gtape_tensor *handle_new(gtape_context *context, const Tensor *value, const char *name);

/* Makes another tensor with the value that this one has now, without a copy. */
gtape_tensor *handle_sharing(gtape_tensor *tensor, const char *name);

gtape_tensor *variable_new(gtape_tensor *initial, const char *name, bool is_trainable);

/* Returns the type and shape that a caller gave as a tensor without data, and fails if they are invalid. */
Tensor spec_given(gtape_context *context, int type, const int64_t *dims, int rank);

/* Fails, and calls the tensor `what`, unless `data` and `size` are a buffer of exactly its size. */
void require_buffer(gtape_context *context, const Tensor *tensor, const void *data, int64_t size, const char *what);

/* Fails on a boolean that is neither 0 nor 1, which kernels would take for a number. */
void require_sound_elements(gtape_context *context, const Tensor *tensor, const char *what);

/* Describes a type and shape for a message, as "float32 [?,2]". */
const char *spec_text(Arena *arena, const Tensor *tensor);

/* Returns the tensors' values as one array. */
Tensor *tensor_values(Arena *arena, Handles tensors);

/* Stores the handles, with a reference to each for the caller. It cannot fail, and is the last thing that a call does.
 */
void hand_out(gtape_tensor **destination, gtape_tensor *const *tensors, int count);

#endif
