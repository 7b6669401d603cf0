/* Plans a sort step as launches of the kernels in device/sort.cuh, one for each doubling of the sorted runs. */
#include "kernels/cuda/steps/steps.h"

enum { FIRST_RUN = 64, WORDS_IN_AN_ENTRY = 2 };

static int64_t entries_in_a_row(int64_t elements, int64_t wanted, int64_t length) {
    return elements / length * min_i64(length, wanted) + min_i64(elements % length, wanted);
}

void cuda_sort(GpuCommands *c, const Step *step) {
    const int64_t rows = step->inputs->shape->dims[0];
    const int64_t elements = step->inputs->shape->dims[1];
    const int64_t wanted = step->outputs->shape->dims[1];
    const GpuOperand y = operand_of(*step->outputs);
    GpuOperand runs[2] = {y, y};
    for (int i = 0; i < LENGTH(runs) && FIRST_RUN << i < elements; i++) {
        runs[i] = reserve_workspace(c, TYPE_INT64,
                                    WORDS_IN_AN_ENTRY * rows * entries_in_a_row(elements, wanted, FIRST_RUN << i));
    }
    ADD_CALL(c, "sort.cuh", "rank_in_runs", blocks_for(rows * elements), runs[0], operand_of(*step->inputs),
             number_operand(rows), number_operand(elements), number_operand(wanted), number_operand(FIRST_RUN));
    for (int64_t length = FIRST_RUN, from = 0; length < elements; length *= 2, from = !from) {
        ADD_CALL(c, "sort.cuh", "merge_in_rows", blocks_for(rows * entries_in_a_row(elements, wanted, length)),
                 2 * length < elements ? runs[!from] : y, runs[from], number_operand(rows), number_operand(elements),
                 number_operand(wanted), number_operand(length));
    }
}
