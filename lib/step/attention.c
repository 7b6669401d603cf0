#include "step/attention.h"

/* A size of 0 leaves that axis as it is. An operand's buffer will begin at its block, and so needs no offset. */
static void narrow(Arena *arena, View *view, int64_t rows, int64_t columns) {
    const int64_t *dims = view->shape->dims;
    *view = view_strided(arena, *view, &SHAPE(rows ? min_i64(rows, dims[0]) : dims[0], columns ? columns : dims[1]),
                         view->strides);
    view->offset = 0;
}

Step *attention_inner_step(Arena *arena, const Step *step, int at, BlockSize size) {
    Step *inner = step_copy(arena, step->attention->body.steps.items[at]);
    if (inner->kind == STEP_MAP) {
        for (int i = 0; i < operand_count(inner); i++) {
            narrow(arena, i < inner->input_count ? &inner->inputs[i] : &inner->outputs[i - inner->input_count],
                   size.keys, size.queries);
        }
        return inner;
    }
    const bool is_source = at < first_sink(step);
    const bool sums_queries = !is_source && is_summed_over_blocks(step, inner->outputs->buffer->id);
    const int64_t rows = is_source || sums_queries ? size.keys : size.queries;
    const int64_t depth = is_source ? 0 : sums_queries ? size.queries : size.keys;
    const int64_t columns = is_source ? size.queries : 0;
    narrow(arena, &inner->inputs[0], rows, depth);
    narrow(arena, &inner->inputs[1], depth, columns);
    narrow(arena, inner->outputs, rows, columns);
    const View inputs[] = {inner->inputs[0], inner->inputs[1], *inner->outputs};
    inner->input_count += sums_queries && size.adds;
    inner->inputs = CLONE_ARRAY(arena, View, inputs, inner->input_count);
    return inner;
}
