/* Sparse runtime tensors, which are zeros plus a few rows, like TensorFlow's IndexedSlices. The gradient of x[i] is
 * one, and adding it to a total costs as much as its rows do. Only row ops make them, and only row ops, loops and
 * branches pass them on. Everything else calls `make_dense` before it reads elements. */
#ifndef GTAPE_RUNTIME_SPARSE_H
#define GTAPE_RUNTIME_SPARSE_H

#include "runtime/row_kernels.h"

/* A sparse tensor has one of these types, and is not empty. */
#define SPARSE_TYPES (TRAINABLE | INDICES)

/* Returns a sparse tensor with the terms of `like`, or of zeros if that is NULL. */
RuntimeTensor *sparse_new(Runtime *runtime, DType type, const Shape *shape, const RuntimeTensor *like);

/* Adds a term to a sparse tensor that nothing else holds yet. The rows are held, and not copied. */
void sparse_add_rows(Runtime *runtime, RuntimeTensor *sparse, RowSet rows);

/* Returns about how many elements of a dense tensor would take the memory that the terms do. */
int64_t sparse_weight(const RuntimeTensor *sparse);

/* Whether every term was given in this type. */
bool sparse_terms_are(const RuntimeTensor *sparse, DType type);

/* Adds the terms to `total` in place. If that is sparse too, it gains them. */
void sparse_add_to(Runtime *runtime, RuntimeTensor *total, const RuntimeTensor *sparse);

void sparse_fill(Runtime *runtime, RuntimeTensor *sparse);

/* Turns a sparse tensor into an ordinary one, for all who hold it. It accepts any tensor or list, and NULL. */
static inline void make_dense(Runtime *runtime, RuntimeTensor *value) {
    if (value && value->is_sparse) {
        sparse_fill(runtime, value);
    }
}

#endif
