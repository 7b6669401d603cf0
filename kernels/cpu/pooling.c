/* The CPU's kernel for pooling and its gradients. Each task takes a band of one image's rows and a block of
 * channels. */
#include "kernels/cpu/conv/window_walk.h"
#include "kernels/cpu/kernels.h"

#include <string.h>

typedef struct PoolingPlan {
    WindowWalk walk;
    int parts;
    int rounds;     /* 2 if adjacent bands add to the same pixels: even bands then run before odd ones */
    int64_t bands;  /* of each image, in one round */
    int64_t blocks; /* of channels */
    int64_t block_size;
    int64_t part_bytes;
} PoolingPlan;

typedef struct PoolingRound {
    Run run;
    int number;
} PoolingRound;

/* Returns whether this is a gradient, which adds each element of dy to the pixels of its window. */
static bool spreads(const Pooling *pooling) {
    return pooling->mode == POOL_MEAN_SPREAD || pooling->mode == POOL_MAX_SPREAD;
}

static void pool_block(const Launch *launch, int64_t image, int64_t band, int64_t first_channel, void *scratch) {
    const Step *step = launch->step;
    const PoolingPlan *plan = launch->state;
    const Window *window = &step->pooling->window;
    const int64_t start = first_channel * type_size(view_type(*step->outputs));
    char *moved = view_data(step->inputs[step->input_count - 1]) + start;
    char *result = view_data(*step->outputs) + start;
    const RunOperands operands = {
        real_kernels(cpu_of(launch), view_type(*step->outputs))->poolings[step->pooling->mode],
        min_i64(plan->block_size, window->channels - first_channel), view_data(step->inputs[0]) + start,
        spreads(step->pooling) ? result : moved, spreads(step->pooling) ? moved : result};
    const int64_t rows = window_walk_rows(&plan->walk) / window->batch;
    const int64_t bands = plan->rounds * plan->bands;
    window_walk_runs(&plan->walk, image * rows + share_start(rows, bands, band),
                     image * rows + share_start(rows, bands, band + 1), &operands, scratch);
}

static void run_part(const void *job, int64_t part, int thread) {
    const PoolingRound *round = job;
    const PoolingPlan *plan = round->run.launch->state;
    const int64_t total = plan->walk.batch * plan->bands * plan->blocks;
    for (int64_t i = share_start(total, plan->parts, part); i < share_start(total, plan->parts, part + 1); i++) {
        pool_block(round->run.launch, i / plan->blocks / plan->bands,
                   i / plan->blocks % plan->bands * plan->rounds + round->number, i % plan->blocks * plan->block_size,
                   round->run.workspace + part * plan->part_bytes);
    }
}

static void clear_part(const void *job, int64_t part, int thread) {
    const Launch *launch = job;
    const int parts = ((const PoolingPlan *)launch->state)->parts;
    const View result = *launch->step->outputs;
    const int64_t bytes = view_count(result) * type_size(view_type(result));
    const int64_t first = share_start(bytes, parts, part);
    memset(view_data(result) + first, 0, share_start(bytes, parts, part + 1) - first);
}

static void run_pooling(const Launch *launch, char *workspace) {
    const PoolingPlan *plan = launch->state;
    if (spreads(launch->step->pooling)) {
        pool_run(cpu_of(launch)->pool, plan->parts, clear_part, launch);
    }
    for (int round = 0; round < plan->rounds; round++) {
        pool_run(cpu_of(launch)->pool, plan->parts, run_part, &(PoolingRound){{launch, workspace}, round});
    }
}

/* In a gradient, each band must be tall enough that the bands on either side of it write no pixel in common. */
static int64_t most_bands(const Pooling *pooling) {
    const WindowAxis *depth = &pooling->window.axes[0];
    const WindowAxis *down = &pooling->window.axes[1];
    if (!spreads(pooling)) {
        return depth->output * down->output;
    }
    return depth->output == 1 ? down->output / ceil_div(down->taps * down->dilation, down->stride) / 2 : 1;
}

void prepare_pooling(Arena *arena, Launch *launch) {
    const Pooling *pooling = launch->step->pooling;
    const Window *window = &pooling->window;
    PoolingPlan *plan = NEW(arena, PoolingPlan);
    plan->walk = window_walk_forward(window);
    const double outputs = (double)window->batch * (double)window_outputs(window) * (double)window->channels;
    plan->parts = threads_for(cpu_of(launch), outputs * (double)window_taps(window));
    const int64_t wanted = window->batch % plan->parts == 0 ? 1 : plan->parts;
    plan->bands = clamp(most_bands(pooling), 1, wanted);
    plan->rounds = spreads(pooling) && plan->bands > 1 ? 2 : 1;
    plan->block_size = round_up(ceil_div(window->channels, ceil_div(wanted, plan->bands)), CACHE_LINE / sizeof(float));
    plan->blocks = ceil_div(window->channels, plan->block_size);
    plan->part_bytes = round_up(window_walk_scratch_bytes(&plan->walk), CACHE_LINE);
    launch->workspace_bytes = plan->parts * plan->part_bytes;
    launch->state = plan;
    launch->run = run_pooling;
}
