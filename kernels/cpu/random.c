/* The CPU's kernel for random steps. It divides the Philox stream of kernels/math/random.h among the threads. */
#include "kernels/math/random.h"
#include "kernels/cpu/kernels.h"

#include <string.h>

typedef struct RandomJob {
    const Step *step;
    RandomSource source;
    View output;
    int parts;
} RandomJob;

static void fill_part(const void *argument, int64_t part, int thread) {
    const RandomJob *job = argument;
    const int64_t bytes = buffer_bytes(job->output.buffer);
    const int64_t whole_groups = bytes / (int64_t)sizeof(RandomGroup);
    const int64_t end = share_start(ceil_div(bytes, sizeof(RandomGroup)), job->parts, part + 1);
    char *data = view_data(job->output);
    for (int64_t index = share_start(ceil_div(bytes, sizeof(RandomGroup)), job->parts, part); index < end; index++) {
        const RandomGroup group = random_group(&job->source, index);
        memcpy(data + index * sizeof(RandomGroup), &group,
               index < whole_groups ? sizeof(RandomGroup) : bytes % sizeof(RandomGroup));
    }
}

static void fill_gamma_part(const void *argument, int64_t part, int thread) {
    const RandomJob *job = argument;
    const View input = job->step->inputs[job->step->input_count - 1];
    const Tensor shapes = {TYPE_FLOAT64, *input.shape, view_data(input)};
    const int64_t count = view_count(job->output);
    const int64_t kinds = view_count(input);
    double *samples = job->output.buffer->data;
    for (int64_t i = share_start(count, job->parts, part); i < share_start(count, job->parts, part + 1); i++) {
        samples[i] = random_gamma(job->source.stream, i, count, kinds, tensor_real(&shapes, i % kinds));
    }
}

static Philox stream_of(const Launch *launch) {
    const Step *step = launch->step;
    if (step->input_count < 2) {
        const Context *context = arena_context(launch->device->arena);
        return philox_scrambled((Philox){context->settings.seed, step->random.identity, context->iteration});
    }
    uint64_t key;
    uint64_t counter[2];
    memcpy(&key, view_data(step->inputs[0]), sizeof key);
    memcpy(counter, view_data(step->inputs[1]), sizeof counter);
    return (Philox){key, counter[0], counter[1]};
}

static void run_random(const Launch *launch, char *workspace) {
    enum { OPERATIONS = 16 }; /* for each element, roughly */
    const View output = *launch->step->outputs;
    const RandomSpec *spec = &launch->step->random;
    const bool is_wide = type_size(view_type(output)) == sizeof(uint64_t);
    const RandomJob job = {launch->step,
                           {stream_of(launch), spec->distribution, spec->fraction_bits, is_wide},
                           output,
                           threads_for(cpu_of(launch), OPERATIONS * (double)view_count(output))};
    if (spec->distribution == RANDOM_PERMUTATION) {
        random_permutation(job.source.stream, output.buffer->data, view_count(output));
    } else {
        pool_run(cpu_of(launch)->pool, job.parts, spec->distribution == RANDOM_GAMMA ? fill_gamma_part : fill_part,
                 &job);
    }
}

void prepare_random(Arena *arena, Launch *launch) {
    launch->run = run_random;
}
