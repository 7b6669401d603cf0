/* Plans a matmul step as cuBLAS GEMMs. cuBLAS takes one batch axis, so there is a GEMM for each index of any others. */
#include "kernels/cuda/kernels.h"

enum { MATRICES = 3 };

typedef struct BatchAxis {
    int64_t size;
    int64_t strides[MATRICES];
} BatchAxis;

static CublasMatrix matrix_of(View view) {
    const int rank = view.shape->rank;
    const int64_t rows = view.shape->dims[rank - 2];
    const int64_t columns = view.shape->dims[rank - 1];
    const int64_t down = view.strides[rank - 2];
    const int64_t across = view.strides[rank - 1];
    if ((columns == 1 || across == 1) && (rows == 1 || down >= columns)) {
        return (CublasMatrix){operand_of(view), rows == 1 ? columns : down};
    }
    return (CublasMatrix){operand_of(view), columns == 1 ? rows : across, .is_transposed = true};
}

/* Lists the batch axes, merging those that can be walked with a single stride, and returns their count. */
static int batch_axes(const View views[MATRICES], BatchAxis *axes) {
    int count = 0;
    for (int axis = 0; axis < views->shape->rank - 2; axis++) {
        BatchAxis next = {views->shape->dims[axis]};
        bool continues = count > 0;
        for (int i = 0; i < MATRICES; i++) {
            next.strides[i] = views[i].strides[axis];
            continues = continues && axes[count - 1].strides[i] == next.strides[i] * next.size;
        }
        if (next.size > 1) {
            next.size *= continues ? axes[--count].size : 1;
            axes[count++] = next;
        }
    }
    return count;
}

/* Removes and returns the longest axis without negative strides, which becomes cuBLAS's batch. */
static BatchAxis take_longest(BatchAxis *axes, int count) {
    BatchAxis *longest = &(BatchAxis){1};
    for (BatchAxis *axis = axes; axis < axes + count; axis++) {
        longest = axis->size > longest->size && axis->strides[0] >= 0 && axis->strides[1] >= 0 ? axis : longest;
    }
    const BatchAxis taken = *longest;
    longest->size = 1;
    return taken;
}

void cuda_matmul(Arena *arena, Launch *launch) {
    GpuCommands *c = commands_for(arena, launch);
    const View views[MATRICES] = {launch->step->inputs[0], launch->step->inputs[1], launch->step->outputs[0]};
    BatchAxis axes[MAX_RANK];
    const int count = batch_axes(views, axes);
    const BatchAxis batch = take_longest(axes, count);
    const Shape *shape = views[2].shape;
    for (int64_t index = 0; index < shape_span(shape, 0, shape->rank - 2) / batch.size; index++) {
        CublasMatrix matrices[MATRICES];
        for (int i = 0; i < MATRICES; i++) {
            matrices[i] = matrix_of(views[i]);
            matrices[i].batch_stride = batch.strides[i];
            for (int64_t axis = 0, rest = index; axis < count; rest /= axes[axis++].size) {
                matrices[i].start = operand_moved(matrices[i].start, rest % axes[axis].size * axes[axis].strides[i]);
            }
        }
        add_gemm(c, (CublasGemm){size_from_end(shape, 2), size_from_end(shape, 1), size_from_end(views[0].shape, 1),
                                 batch.size, matrices[0], matrices[1], matrices[2]});
    }
}
