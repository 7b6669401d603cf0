/* Pooling. Windows overlap, so a task takes whole images, and a block of their channels. */
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/sweep.h"

#include <string.h>

typedef struct PoolingPlan {
    Sweep sweep;
    int parts;
    int64_t blocks; /* of channels, in each image */
    int64_t block_size;
    int64_t part_bytes;
} PoolingPlan;

static void pool_block(const Run *run, int64_t image, int64_t first_channel, void *scratch) {
    const Step *step = run->launch->step;
    const PoolingPlan *plan = run->launch->state;
    const Window *window = &step->pooling->window;
    const PoolingMode mode = step->pooling->mode;
    const bool spreads = mode == POOL_MEAN_SPREAD || mode == POOL_MAX_SPREAD;
    const int64_t size = type_size(view_type(*step->outputs));
    const int64_t channels = least(plan->block_size, window->channels - first_channel);
    char *moved = view_data(step->inputs[step->input_count - 1]) + first_channel * size;
    char *result = view_data(*step->outputs) + first_channel * size;
    for (int64_t pixel = 0; spreads && pixel < window_inputs(window); pixel++) {
        memset(result + (image * window_inputs(window) + pixel) * window->channels * size, 0, channels * size);
    }
    const RunOperands operands = {real_kernels(cpu_of(run->launch), view_type(*step->outputs))->poolings[mode],
                                  channels, view_data(step->inputs[0]) + first_channel * size, spreads ? result : moved,
                                  spreads ? moved : result};
    const int64_t rows = sweep_rows(&plan->sweep) / window->batch;
    sweep_runs(&plan->sweep, image * rows, (image + 1) * rows, &operands, scratch);
}

static void run_part(const void *job, int64_t part, int thread) {
    const Run *run = job;
    const PoolingPlan *plan = run->launch->state;
    const int64_t total = plan->sweep.batch * plan->blocks;
    for (int64_t i = share_start(total, plan->parts, part); i < share_start(total, plan->parts, part + 1); i++) {
        pool_block(run, i / plan->blocks, i % plan->blocks * plan->block_size,
                   run->workspace + part * plan->part_bytes);
    }
}

static void run_pooling(const Launch *launch, char *workspace) {
    const PoolingPlan *plan = launch->state;
    pool_run(cpu_of(launch)->pool, plan->parts, run_part, &(Run){launch, workspace});
}

void prepare_pooling(Arena *arena, Launch *launch) {
    const Window *window = &launch->step->pooling->window;
    PoolingPlan *plan = NEW(arena, PoolingPlan);
    plan->sweep = sweep_forward(window);
    const double outputs = (double)window->batch * (double)window_outputs(window) * (double)window->channels;
    plan->parts = threads_for(cpu_of(launch), outputs * (double)window_taps(window));
    const int64_t wanted = window->batch % plan->parts == 0 ? 1 : plan->parts;
    plan->block_size = round_up(ceil_div(window->channels, wanted), CACHE_LINE / sizeof(float));
    plan->blocks = ceil_div(window->channels, plan->block_size);
    plan->part_bytes = round_up(sweep_scratch_bytes(&plan->sweep), CACHE_LINE);
    launch->workspace_bytes = plan->parts * plan->part_bytes;
    launch->state = plan;
    launch->run = run_pooling;
}
