/* Plans gather, scatter, patch and scan steps as launches of the kernels in device/indexed.cuh. */
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/steps/tiling.h"

#include <inttypes.h>

enum {
    WORDS_IN_AN_UPDATE = 2,
    FEW_UPDATES = 64,        /* of a patch, which each thread can look through faster than a kernel sorts them */
    MAX_SCAN_SEGMENTS = 128, /* of a scan, since each thread adds up the segments before its own */
};

void cuda_gather(GpuCommands *c, const Step *step) {
    const int64_t *dims = step->outputs->shape->dims;
    const int64_t count = view_count(*step->outputs);
    const int lanes = lanes_for(step, dims[3]);
    const char *function =
        formatted(c->arena, "gather<%s, %" PRId64 ", %d>",
                  device_type(c->arena, index_type(max_i64(count, view_count(step->inputs[0])))), dims[3], lanes);
    ADD_CALL(c, "indexed.cuh", function, blocks_for(count / lanes), operand_of(*step->outputs),
             operand_of(step->inputs[0]), operand_of(step->inputs[1]), claim_alarm(c), number_operand(dims[0]),
             number_operand(dims[1]), number_operand(step->inputs[0].shape->dims[2]), number_operand(dims[2]));
}

/* Sorts the updates by row. It is a merge sort, with one kernel launch for each doubling of the sorted runs. */
static GpuOperand sort_updates(GpuCommands *c, View indices, int64_t rows) {
    const int64_t count = view_count(indices);
    const GpuOperand buffers[] = {reserve_workspace(c, TYPE_INT64, WORDS_IN_AN_UPDATE * count),
                                  reserve_workspace(c, TYPE_INT64, WORDS_IN_AN_UPDATE * count)};
    int sorted = 0;
    ADD_CALL(c, "indexed.cuh", "sort_runs", blocks_for(count), buffers[sorted], operand_of(indices),
             number_operand(count), number_operand(rows), claim_alarm(c));
    for (int64_t length = BLOCK_THREADS; length < count; length *= 2, sorted = !sorted) {
        ADD_CALL(c, "indexed.cuh", "merge_runs", blocks_for(count), buffers[!sorted], buffers[sorted],
                 number_operand(count), number_operand(length));
    }
    return buffers[sorted];
}

static const char *total_name(Arena *arena, const Step *step) {
    return device_type(arena, total_type(arena, step->combiner, view_type(*step->outputs)));
}

void cuda_scatter(GpuCommands *c, const Step *step) {
    const int64_t *dims = step->outputs->shape->dims;
    const int64_t count = view_count(step->inputs[1]);
    const int64_t totals = dims[0] * dims[1];
    const GpuOperand sorted = sort_updates(c, step->inputs[1], dims[0]);
    ReductionTiling tiling = tiling_for(index_type(max_i64(totals, count)), totals, max_i64(count / dims[0], 1), false);
    tiling.parts = tiling.folded = 1; /* each row finds its own terms by binary search */
    const char *function = formatted(c->arena, "scatter<%s, %s, %s, %" PRId64 ">", combiner_name(step->combiner),
                                     total_name(c->arena, step), tiling_text(c->arena, &tiling), dims[1]);
    ADD_CALL(c, "indexed.cuh", function, tiling_blocks(&tiling), operand_of(*step->outputs),
             operand_of(step->inputs[0]), sorted, number_operand(count), TILING_SIZES(&tiling));
}

void cuda_patch(GpuCommands *c, const Step *step) {
    const int64_t *dims = step->outputs->shape->dims;
    const int64_t count = view_count(step->inputs[1]);
    const char *form = formatted(c->arena, "<%s, %" PRId64 ">", truth_text(step->combiner == REDUCE_SUM), dims[1]);
    if (count <= FEW_UPDATES) {
        ADD_CALL(c, "indexed.cuh", formatted(c->arena, "patch_unsorted%s", form), blocks_for(count * dims[1]),
                 operand_of(*step->outputs), operand_of(step->inputs[0]), operand_of(step->inputs[1]),
                 number_operand(count), number_operand(dims[0]), claim_alarm(c));
        return;
    }
    const GpuOperand sorted = sort_updates(c, step->inputs[1], dims[0]);
    ADD_CALL(c, "indexed.cuh", formatted(c->arena, "patch_sorted%s", form), blocks_for(count * dims[1]),
             operand_of(*step->outputs), operand_of(step->inputs[0]), sorted, number_operand(count),
             number_operand(dims[0]));
}

void cuda_scan(GpuCommands *c, const Step *step) {
    const View y = *step->outputs;
    const int64_t *dims = y.shape->dims;
    ReductionTiling tiling = tiling_for(index_type(view_count(y)), dims[0] * dims[2], dims[1], dims[2] == 1);
    tiling.parts = min_i64(tiling.parts, MAX_SCAN_SEGMENTS);
    if (step->combiner == REDUCE_PRODUCT) { /* in parallel, factors could overflow before they meet a zero */
        tiling.parts = tiling.down = 1;
    }
    const char *sizes = formatted(c->arena, "<%s, %s, %" PRId64 ">", combiner_name(step->combiner),
                                  tiling_text(c->arena, &tiling), dims[2]);
    const DType total = total_type(c->arena, step->combiner, view_type(y));
    const GpuOperand parts = reserve_workspace(c, total, tiling.parts > 1 ? tiling.parts * tiling.kept : 0);
    const GpuOperand x = operand_of(step->inputs[0]);
    if (tiling.parts > 1) {
        ADD_CALL(c, "indexed.cuh", formatted(c->arena, "total_segments%s", sizes), tiling_blocks(&tiling), parts, x,
                 TILING_SIZES(&tiling));
    }
    ADD_CALL(c, "indexed.cuh", formatted(c->arena, "scan%s", sizes), tiling_blocks(&tiling), operand_of(y), x, parts,
             TILING_SIZES(&tiling));
}
