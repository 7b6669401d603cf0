/* Plans a matmul step as cuBLAS GEMMs. cuBLAS takes one batch axis, so there is a GEMM for each index of any others. */
#include "kernels/cuda/cublas.h"
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/trial.h"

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

/* Only attention and the trials have an epilogue here, which is the output itself or as dense as that. */
static void add_gemms(GpuCommands *c, const Step *step, const View views[MATRICES], bool uses_tensor_cores) {
    if (has_matmul_epilogue(step)) {
        add_copy(c, views[2], &step->inputs[2]);
    }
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
                                 batch.size, matrices[0], matrices[1], matrices[2], has_matmul_epilogue(step),
                                 uses_tensor_cores});
    }
}

static void add_on_tensor_cores(GpuCommands *c, const Step *step, const void *unused) {
    add_gemms(c, step, (View[]){step->inputs[0], step->inputs[1], *step->outputs}, true);
}

/* Keeps which way the factors lie, and whether they are broadcast. */
static Step *small_step(Lowering *l, const void *recipe) {
    const CublasGemm *g = recipe;
    const Shape *shape = CLONE(l->arena, Shape, &SHAPE(g->batch, g->rows, g->columns));
    View inputs[MATRICES];
    for (int i = 0; i < 2; i++) {
        const CublasMatrix *m = i ? &g->b : &g->a;
        const Shape *whole =
            CLONE(l->arena, Shape, &SHAPE(g->batch, i ? g->depth : g->rows, i ? g->columns : g->depth));
        const int64_t *dims = whole->dims + 1;
        const View stored = trial_data(
            l, m->start.type, SHAPE(m->batch_stride ? g->batch : 1, dims[m->is_transposed], dims[!m->is_transposed]));
        inputs[i] =
            view_broadcast(l->arena, m->is_transposed ? view_matrix_transposed(l->arena, stored) : stored, whole);
    }
    inputs[2] = trial_data(l, g->c.start.type, *shape);
    lower_step(l, (Step){STEP_MATMUL}, inputs, 2 + g->adds, g->c.start.type, *shape);
    return *l->steps.items;
}

static bool tensor_cores_pass_trial(GpuCommands *c, const Step *step) {
    enum { ROWS = 32, COLUMNS = 40, DEPTH = 24, BATCH = 3 };
    const View views[MATRICES] = {step->inputs[0], step->inputs[1], *step->outputs};
    BatchAxis axes[MAX_RANK];
    const BatchAxis batch = take_longest(axes, batch_axes(views, axes));
    CublasGemm g = {trial_size(size_from_end(views[2].shape, 2), ROWS),
                    trial_size(size_from_end(views[2].shape, 1), COLUMNS),
                    trial_size(size_from_end(views[0].shape, 1), DEPTH),
                    batch.size > 1 ? BATCH : 1,
                    matrix_of(views[0]),
                    matrix_of(views[1]),
                    matrix_of(views[2]),
                    has_matmul_epilogue(step)};
    g.a.batch_stride = batch.strides[0] != 0;
    g.b.batch_stride = batch.strides[1] != 0;
    const Shape sizes = SHAPE(g.rows, g.columns, g.depth, g.batch, g.a.batch_stride, g.b.batch_stride);
    const char *layout = formatted(c->arena, "matmul %d %d %d %d %s", g.a.start.type, g.a.is_transposed,
                                   g.b.is_transposed, g.adds, shape_text(c->arena, &sizes));
    gpu_open_cublas(c->gpu); /* Nothing could serve instead, so this must not fail within the trial. */
    return passes_trial(c->gpu, &(LibraryTrial){"cuBLAS's product on tensor cores", layout, &g, small_step,
                                                add_on_tensor_cores, .uses_tf32 = g.a.start.type == TYPE_FLOAT32});
}

/* Tensor cores round float64 as any other arithmetic does. */
void cuda_matmul(GpuCommands *c, const Step *step) {
    const DType type = view_type(*step->inputs);
    const bool may_use_tensor_cores = type != TYPE_FLOAT32 || gpu_uses_tf32(c->gpu);
    if (may_use_tensor_cores && tensor_cores_pass_trial(c, step)) {
        add_on_tensor_cores(c, step, NULL);
        return;
    }
    View views[MATRICES] = {step->inputs[0], step->inputs[1], *step->outputs};
    for (int i = 0; i < 2 && type != type_widened(type); i++) {
        views[i] = widened_copy(c, views[i]);
    }
    c->launch->lacks = may_use_tensor_cores ? "tensor cores" : c->launch->lacks;
    add_gemms(c, step, views, false);
}
