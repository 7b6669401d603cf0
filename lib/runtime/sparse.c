/* Terms never change, so sparse tensors share them. A term's `length` is the weight of itself and all later terms. */
#include "runtime/sparse.h"

/* The records of a term take about as much memory as this many elements. */
enum { TERM_WEIGHT = 128 };

RuntimeTensor *sparse_new(Runtime *runtime, DType type, const Shape *shape, const RuntimeTensor *like) {
    RuntimeTensor *sparse = runtime_tensor_bare(runtime, type, shape);
    sparse->is_sparse = true;
    sparse->item = runtime_tensor_hold(like ? like->item : NULL);
    return sparse;
}

int64_t sparse_weight(const RuntimeTensor *sparse) {
    return sparse->item ? sparse->item->length : 0;
}

void sparse_add_rows(Runtime *runtime, RuntimeTensor *sparse, RowSet rows) {
    RuntimeTensor *term = runtime_tensor_bare(runtime, rows.contents->tensor.type, &SCALAR_SHAPE);
    term->length = sparse_weight(sparse) + tensor_count(&rows.contents->tensor) + TERM_WEIGHT;
    term->origin = arena_context(runtime->arena)->origin;
    term->item = runtime_tensor_hold(rows.contents);
    term->row_ids = runtime_tensor_hold(rows.ids);
    term->base = sparse->item;
    sparse->item = term;
}

bool sparse_terms_are(const RuntimeTensor *sparse, DType type) {
    const RuntimeTensor *term = sparse->item;
    while (term && term->tensor.type == type) {
        term = term->base;
    }
    return !term;
}

void sparse_add_to(Runtime *runtime, RuntimeTensor *total, const RuntimeTensor *sparse) {
    const Origin *outer = arena_context(runtime->arena)->origin;
    for (const RuntimeTensor *term = sparse->item; term; term = term->base) {
        set_origin(runtime->arena, term->origin);
        if (total->is_sparse) {
            sparse_add_rows(runtime, total, (RowSet){term->row_ids, term->item});
        } else {
            rows_patch(runtime, total, (RowSet){term->row_ids, term->item}, REDUCE_SUM);
        }
    }
    set_origin(runtime->arena, outer);
}

/* Each new tensor is stored in `sparse` at once, so that a failure loses none. Terms of 16 bits are added in float32.
 */
void sparse_fill(Runtime *runtime, RuntimeTensor *sparse) {
    const DType type = sparse->tensor.type;
    const Shape *shape = &sparse->tensor.shape;
    runtime_tensor_release(runtime, sparse->whole);
    runtime_tensor_release(runtime, sparse->base);
    sparse->whole = sparse->base = NULL;
    sparse->whole = runtime_tensor_new(runtime, runtime->home, type, shape);
    if (sparse->item && type != type_widened(type)) {
        sparse->base = runtime_tensor_new(runtime, runtime->home, type_widened(type), shape);
    }
    RuntimeTensor *total = sparse->base ? sparse->base : sparse->whole;
    runtime_copy(runtime, total->tensor.data, NULL, (int64_t)tensor_bytes(&total->tensor));
    sparse_add_to(runtime, total, sparse);
    if (sparse->base) {
        rows_cast(runtime, sparse->whole, total);
    }
    runtime_tensor_release(runtime, sparse->base);
    runtime_tensor_release(runtime, sparse->item);
    sparse->base = sparse->item = NULL;
    sparse->tensor.data = sparse->whole->tensor.data;
    sparse->is_sparse = false;
}
