#include "kernels/cuda/steps/steps.h"

enum { LIBRARY_ALIGNMENT = 16 };

static void cuda_bitcast(GpuCommands *c, const Step *step) {
    add_copy(c, *step->outputs, step->inputs);
}

static void cuda_check(GpuCommands *c, const Step *step) {
    ADD_CALL(c, "indexed.cuh", "require", 1, claim_alarm(c), operand_of(*step->inputs));
}

static void (*const planners[STEP_KINDS])(GpuCommands *c, const Step *step) = {
    [STEP_MAP] = cuda_map,
    [STEP_MATMUL] = cuda_matmul,
    [STEP_CONVOLUTION] = cuda_convolution,
    [STEP_POOLING] = cuda_pooling,
    [STEP_GATHER] = cuda_gather,
    [STEP_SCATTER] = cuda_scatter,
    [STEP_PATCH] = cuda_patch,
    [STEP_SCAN] = cuda_scan,
    [STEP_SORT] = cuda_sort,
    [STEP_FACTORIZATION] = cuda_factorization,
    [STEP_FOURIER] = cuda_fourier,
    [STEP_RANDOM] = cuda_random,
    [STEP_BITCAST] = cuda_bitcast,
    [STEP_REQUIRE] = cuda_check,
    [STEP_EXPECT] = cuda_check,
    [STEP_ATTENTION] = cuda_attention,
};

void add_step_commands(GpuCommands *c, const Step *step) {
    const int64_t claimed = c->claimed_bytes;
    planners[step->kind](c, step);
    c->claimed_bytes = claimed;
}

static void prepare_commands(Arena *arena, Launch *launch) {
    gpu_enter(launch->device);
    add_step_commands(commands_for(arena, launch), launch->step);
}

void set_gpu_kernels(Device *device) {
    for (int kind = 0; kind < STEP_KINDS; kind++) {
        device->kernels[kind] = planners[kind] ? prepare_commands : NULL;
    }
}

void add_strided_copy(GpuCommands *c, View to, View from) {
    const Instruction code[] = {{SCALAR_LOAD, view_type(from)}, {SCALAR_CAST, view_type(to)}};
    const int length = view_type(from) == view_type(to) ? 1 : 2;
    add_step_commands(c, &(Step){STEP_MAP, 1, 1, NULL, &from, &to, .map = {code, &(MapResult){length - 1}, length}});
}

void add_transposition(GpuCommands *c, GpuOperand to, GpuOperand from, int64_t rows, int64_t columns) {
    ADD_CALL(c, "matrices.cuh", "transpose", ceil_div(rows, TILE_SIDE) * ceil_div(columns, TILE_SIDE), to, from,
             number_operand(rows), number_operand(columns));
}

View widened_copy(GpuCommands *c, View narrow) {
    const View wide = temporary(c, TYPE_FLOAT32, &SHAPE(narrow.buffer->count));
    add_strided_copy(c, wide, view_whole(c->arena, narrow.buffer, wide.shape));
    narrow.buffer = wide.buffer;
    return narrow;
}

View aligned_place(GpuCommands *c, View view) {
    return operand_of(view).value % LIBRARY_ALIGNMENT == 0 ? view : temporary(c, view_type(view), view.shape);
}

View aligned_copy(GpuCommands *c, View view) {
    const View aligned = aligned_place(c, view);
    add_copy(c, aligned, &view);
    return aligned;
}
