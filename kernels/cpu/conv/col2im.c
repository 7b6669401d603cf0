/* The input gradient of a convolution with few channels, by col2im. With the channels alone as a GEMM's columns, most
 * of each vector would be idle. So here the columns are the channels of all taps: a row of dy gives a row of patches,
 * which are then added into the image. */
#include "kernels/cpu/matmul/gemm.h"

#include <string.h>

enum { MAX_COL2IM_CHANNELS = 8, MAX_PATCH_BYTES = 4 << 20 };

typedef struct Col2imPlan {
    Gemm gemm; /* for one row of dy */
    int parts;
    int64_t packed, gemm_memory; /* offsets in a part's workspace, after its patches */
    int64_t part_bytes;
} Col2imPlan;

/* Adds one row of taps from each patch into a row of the image. */
static void col2im_line(const Launch *launch, const char *patches, char *line) {
    const Convolution *c = launch->step->convolution;
    const WindowAxis *across = &c->window.axes[2];
    const Gemm *g = &((const Col2imPlan *)launch->state)->gemm;
    const int64_t channels = c->window.channels;
    real_kernels(cpu_of(launch), g->type)
        ->col2im(&(Col2imRows){(char *)patches, g->columns, across->output, across->taps * channels,
                               -across->pad * channels, across->stride * channels},
                 line, across->input * channels);
}

/* Computes the rows [first, end) of one image, from every row of dy that contributes to them. */
static void col2im_band(const Launch *launch, int64_t image, int64_t first, int64_t end, GemmOperands *operands,
                        char *memory) {
    const Col2imPlan *plan = launch->state;
    const Convolution *c = launch->step->convolution;
    const WindowAxis *down = &c->window.axes[1];
    const WindowAxis *across = &c->window.axes[2];
    const int64_t size = type_size(plan->gemm.type);
    const int64_t line_bytes = across->input * c->window.channels * size;
    char *lines = view_data(*launch->step->outputs) + image * down->input * line_bytes;
    memset(lines + first * line_bytes, 0, (end - first) * line_bytes);
    for (int64_t row = 0; row < down->output; row++) {
        const int64_t top = row * down->stride - down->pad;
        if (top >= end || top + (down->taps - 1) * down->dilation < first) {
            continue;
        }
        operands->a =
            view_data(launch->step->inputs[0]) + (image * down->output + row) * across->output * c->filters * size;
        gemm_run(cpu_of(launch), &plan->gemm, *operands, memory + plan->gemm_memory);
        operands->is_packed = true;
        for (int64_t tap = 0, line = top; tap < down->taps; tap++, line += down->dilation) {
            if (line >= first && line < end) {
                col2im_line(launch, memory + tap * across->taps * c->window.channels * size, lines + line * line_bytes);
            }
        }
    }
}

static void run_part(const void *job, int64_t part, int thread) {
    const Run *run = job;
    const Col2imPlan *plan = run->launch->state;
    const Window *window = &run->launch->step->convolution->window;
    const int64_t height = window->axes[1].input;
    const int64_t end = share_start(window->batch * height, plan->parts, part + 1);
    char *memory = run->workspace + part * plan->part_bytes;
    GemmOperands operands = {
        .b = view_data(run->launch->step->inputs[1]), .c = memory, .packed = memory + plan->packed};
    for (int64_t row = share_start(window->batch * height, plan->parts, part); row < end;
         row += height - row % height) {
        col2im_band(run->launch, row / height, row % height, min_i64(end - row / height * height, height), &operands,
                    memory);
    }
}

static void run_col2im(const Launch *launch, char *workspace) {
    pool_run(cpu_of(launch)->pool, ((const Col2imPlan *)launch->state)->parts, run_part, &(Run){launch, workspace});
}

bool try_col2im(Arena *arena, Launch *launch) {
    const Convolution *c = launch->step->convolution;
    const WindowAxis *axes = c->window.axes;
    const DType type = view_type(*launch->step->outputs);
    const int64_t columns = window_taps(&c->window) * c->window.channels;
    const int64_t patch_bytes = axes[2].output * columns * type_size(type);
    const bool is_flat = axes[0].input == 1 && axes[0].output == 1 && axes[0].taps == 1 && axes[0].pad == 0;
    if (c->mode != CONVOLVE_TO_INPUT || c->groups > 1 || c->window.channels > MAX_COL2IM_CHANNELS || !is_flat ||
        axes[2].dilation > 1 || axes[2].output < STRIP_ROWS || patch_bytes > MAX_PATCH_BYTES) {
        return false;
    }
    Col2imPlan *plan = NEW(arena, Col2imPlan);
    plan->gemm = (Gemm){type,
                        1,
                        axes[2].output,
                        columns,
                        c->filters,
                        matrix_spaced(arena, c->filters, 1, 1, 0),
                        matrix_spaced(arena, 1, c->filters, 1, 0),
                        matrix_spaced(arena, columns, 1, 1, 0)};
    const int64_t gemm_bytes = gemm_plan_alone(cpu_of(launch), &plan->gemm);
    plan->parts = threads_for(cpu_of(launch), (double)view_count(launch->step->inputs[0]) * (double)columns / 4);
    claim_workspace(&plan->part_bytes, patch_bytes);
    plan->packed = claim_workspace(&plan->part_bytes, plan->gemm.packed_bytes);
    plan->gemm_memory = claim_workspace(&plan->part_bytes, gemm_bytes);
    launch->workspace_bytes = plan->parts * plan->part_bytes;
    launch->state = plan;
    launch->run = run_col2im;
    return true;
}
