/* Matrix products of strided views. */
#include "kernels/cpu/gemm.h"

static Matrix matrix_of(Arena *arena, View view, int64_t batch) {
    const int rank = view.shape->rank;
    const int64_t rows = view.shape->dims[rank - 2];
    const int64_t columns = view.shape->dims[rank - 1];
    int64_t *offsets = NEW_ARRAY(arena, int64_t, batch);
    for (int64_t i = 0; i < batch; i++) {
        offsets[i] = view_locate(view, i * rows * columns) - view.offset;
    }
    /* An axis of size 1 has no stride of its own, and counts as the contiguous one. */
    return (Matrix){rows == 1 && view.strides[rank - 1] > 1 ? 1
                    : rows == 1                             ? columns
                                                            : view.strides[rank - 2],
                    columns == 1 ? 1 : view.strides[rank - 1], offsets};
}

static void run_product(const Launch *launch, char *workspace) {
    const Step *step = launch->step;
    gemm_run(cpu_of(launch), launch->state, view_data(step->inputs[0]), view_data(step->inputs[1]),
             view_data(*step->outputs), workspace);
}

void prepare_product(Arena *arena, Launch *launch) {
    const View *inputs = launch->step->inputs;
    const View c = *launch->step->outputs;
    const int64_t batch = shape_span(c.shape, 0, c.shape->rank - 2);
    Gemm *gemm = NEW(arena, Gemm);
    *gemm = (Gemm){view_type(c),
                   batch,
                   size_from_end(c.shape, 2),
                   size_from_end(c.shape, 1),
                   size_from_end(inputs[0].shape, 1),
                   matrix_of(arena, inputs[0], batch),
                   matrix_of(arena, inputs[1], batch),
                   matrix_of(arena, c, batch)};
    launch->workspace_bytes = gemm_plan(cpu_of(launch), gemm);
    launch->state = gemm;
    launch->run = run_product;
}
