/* Chooses the method for a convolution, by estimates of their times. The general one is an implicit GEMM: a matmul with
 * the im2col matrix, which is never stored whole. The convolution's groups are the GEMM's batch. */
#include "kernels/cpu/conv/planar.h"
#include "kernels/cpu/conv/winograd.h"
#include "kernels/cpu/matmul/gemm.h"

#include <math.h>

typedef struct ConvolutionPlan {
    /* These are tried before the GEMMs, unless they are NULL. */
    const Winograd *winograd;
    const Planar *planar;
    VECTOR(Gemm) gemms;
} ConvolutionPlan;

static GemmMatrix grouped(Arena *arena, const Convolution *c, int64_t row_stride, int64_t column_stride,
                          int64_t group_stride) {
    return matrix_spaced(arena, row_stride, column_stride, c->groups, group_stride);
}

static int64_t positions(const WindowWalk *walk) {
    return window_walk_rows(walk) * walk->axes[WINDOW_AXES - 1].window.output;
}

/* Returns the GEMM for y = im2col(x) w, or for dw = im2col(x)' dy, where ' transposes. */
static Gemm gemm_over_input(Arena *arena, const Convolution *c) {
    const Im2col patches = {window_walk_forward(&c->window), c->window.channels / c->groups};
    const bool is_transposed = c->mode == CONVOLVE_TO_FILTER;
    const int64_t patch_size = window_walk_taps(&patches.walk) * patches.depth;
    const GemmMatrix by_filters = grouped(arena, c, c->filters, 1, c->filters / c->groups);
    return (Gemm){.batch = c->groups,
                  .rows = is_transposed ? patch_size : positions(&patches.walk),
                  .columns = c->filters / c->groups,
                  .depth = is_transposed ? positions(&patches.walk) : patch_size,
                  .a = grouped(arena, c, is_transposed, !is_transposed, patches.depth),
                  .b = by_filters,
                  .c = by_filters,
                  .patches = CLONE(arena, Im2col, &patches)};
}

/* Returns the GEMM for one stride phase of dx = im2col(dy) w', in which each tap's matrix of weights is transposed. */
static Gemm gemm_over_output(Arena *arena, const Convolution *c, int64_t phase) {
    const Im2col patches = {convolution_walk(c, phase), c->filters / c->groups};
    const int64_t channels = c->window.channels / c->groups;
    const int64_t taps = window_walk_taps(&patches.walk);
    int64_t *segments = NEW_ARRAY(arena, int64_t, taps);
    for (int64_t tap = 0; tap < taps; tap++) {
        segments[tap] = window_walk_filter_tap(&patches.walk, tap) * channels * c->filters;
    }
    const int64_t rows = positions(&patches.walk);
    int64_t *targets = convolution_walk_count(c) > 1 ? NEW_ARRAY(arena, int64_t, rows) : NULL;
    for (int64_t row = 0; targets && row < rows; row++) {
        targets[row] = window_walk_target_pixel(&patches.walk, row) * c->window.channels;
    }
    return (Gemm){.batch = c->groups,
                  .rows = rows,
                  .columns = channels,
                  .depth = taps * patches.depth,
                  .a = grouped(arena, c, 0, 1, patches.depth),
                  .b = grouped(arena, c, 1, c->filters, patches.depth),
                  .c = grouped(arena, c, c->window.channels, 1, channels),
                  .patches = CLONE(arena, Im2col, &patches),
                  .b_segments = segments,
                  .c_rows = targets};
}

static void run_convolution(const Launch *launch, char *workspace) {
    const Step *step = launch->step;
    const ConvolutionPlan *plan = launch->state;
    const GemmOperands operands = {view_data(step->inputs[0]), view_data(step->inputs[1]), view_data(*step->outputs)};
    if (plan->winograd && winograd_run(plan->winograd, operands.a, operands.b, operands.c, workspace)) {
        return;
    }
    if (plan->planar && planar_run(plan->planar, launch, workspace)) {
        return;
    }
    for (int i = 0; i < plan->gemms.count; i++) {
        gemm_run(cpu_of(launch), &plan->gemms.items[i], operands, workspace);
    }
}

/* Estimates the time of the GEMMs, in multiply-adds of a vector. */
static double gemm_cost(const Launch *launch) {
    const double start_patch = 30;
    const double start_span = 15; /* of a patch, which is one copy */
    const double take_element = launch->step->convolution->mode == CONVOLVE_TO_FILTER ? 1 : 0.5;
    const Convolution *c = launch->step->convolution;
    const int64_t columns = (c->mode == CONVOLVE_TO_INPUT ? c->window.channels : c->filters) / c->groups;
    const int64_t vectors = ceil_div(columns, real_kernels(cpu_of(launch), view_type(*launch->step->outputs))->lanes);
    double cost = 0;
    for (int64_t phase = 0; phase < convolution_walk_count(c); phase++) {
        const WindowWalk walk = convolution_walk(c, phase);
        const WindowAxis *width = &walk.axes[WINDOW_AXES - 1].window;
        const double taps = (double)window_walk_taps(&walk);
        const double spans = c->groups == 1 && width->dilation == 1 ? taps / (double)max_i64(width->taps, 1) : taps;
        const double terms = taps * (double)walk.channels / (double)c->groups;
        cost +=
            (double)positions(&walk) * (start_patch + start_span * spans + terms * ((double)vectors + take_element));
    }
    return cost * (double)c->groups;
}

void prepare_convolution(Arena *arena, Launch *launch) {
    const double doubt = 0.8; /* the estimates are rough, so the GEMM is left only for a clear gain */
    const Convolution *c = launch->step->convolution;
    if (has_a_group_for_each_channel(c) && c->groups == c->filters) {
        prepare_depthwise(arena, launch);
        return;
    }
    ConvolutionPlan *plan = NEW(arena, ConvolutionPlan);
    plan->winograd = winograd_plan(arena, launch);
    const double by_gemm = plan->winograd ? 0 : doubt * gemm_cost(launch);
    const double by_planes = planar_cost(launch);
    if (col2im_cost(launch) < fmin(by_gemm, by_planes)) {
        prepare_col2im(arena, launch);
        return;
    }
    plan->planar = by_planes < by_gemm ? planar_plan(arena, launch) : NULL;
    const bool needs_gemms = !plan->planar || c->mode == CONVOLVE_TO_FILTER;
    for (int64_t phase = 0; needs_gemms && phase < convolution_walk_count(c); phase++) {
        Gemm gemm = c->mode == CONVOLVE_TO_INPUT ? gemm_over_output(arena, c, phase) : gemm_over_input(arena, c);
        gemm.type = view_type(*launch->step->outputs);
        launch->workspace_bytes = max_i64(launch->workspace_bytes, gemm_plan(cpu_of(launch), &gemm));
        PUSH(arena, &plan->gemms, gemm);
    }
    launch->state = plan;
    launch->run = run_convolution;
}
