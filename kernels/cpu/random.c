/* Random draws. Each group of elements has its own place in the stream, so threads change nothing. */
#include "kernels/cpu/kernels.h"
#include "kernels/gamma_draw.h"

#include <string.h>

/* As many elements as one block of the stream has room for. */
typedef union Group {
    PhiloxBlock block;
    uint64_t long_words[2];
    float floats[4];
    double doubles[2];
} Group;

typedef struct Job {
    const Step *step;
    Philox stream;
    View output;
    bool is_wide; /* elements have 64 bits */
    int parts;
} Job;

static Group group_of_bits(const Job *job, PhiloxBlock block) {
    return job->is_wide ? (Group){.long_words = {philox_long_word(block.words), philox_long_word(block.words + 2)}}
                        : (Group){block};
}

static Group uniform_group(const Job *job, PhiloxBlock block) {
    if (job->is_wide) {
        return (Group){.doubles = {uniform_double(block.words), uniform_double(block.words + 2)}};
    }
    Group group;
    for (int i = 0; i < PHILOX_WORDS; i++) {
        group.floats[i] = uniform_float(block.words[i], job->step->draw.fraction_bits);
    }
    return group;
}

static Group normal_group(const Job *job, PhiloxBlock block) {
    Group group;
    if (job->is_wide) {
        normal_doubles(block.words, group.doubles);
    } else {
        normal_floats(block.words, group.floats);
        normal_floats(block.words + 2, group.floats + 2);
    }
    return group;
}

/* Candidates are drawn until enough lie within bounds, from a stretch of the stream that no other group reaches. */
static Group truncated_group(const Job *job, int64_t index) {
    enum { BLOCKS_FOR_AN_ELEMENT = 64, BOUND = 2 };
    Group group;
    const int size = job->is_wide ? LENGTH(group.doubles) : LENGTH(group.floats);
    Philox stream = philox_skipped(job->stream, index * size * BLOCKS_FOR_AN_ELEMENT);
    for (int kept = 0; kept < size; stream = philox_skipped(stream, 1)) {
        const Group candidates = normal_group(job, philox_block(stream));
        for (int i = 0; i < size && kept < size; i++) {
            if (job->is_wide && fabs(candidates.doubles[i]) < BOUND) {
                group.doubles[kept++] = candidates.doubles[i];
            } else if (!job->is_wide && fabsf(candidates.floats[i]) < BOUND) {
                group.floats[kept++] = candidates.floats[i];
            }
        }
    }
    return group;
}

static Group draw_group(const Job *job, int64_t index) {
    const Distribution distribution = job->step->draw.distribution;
    if (distribution == DRAW_TRUNCATED) {
        return truncated_group(job, index);
    }
    const PhiloxBlock block = philox_block(philox_skipped(job->stream, index));
    return distribution == DRAW_UNIFORM  ? uniform_group(job, block)
           : distribution == DRAW_NORMAL ? normal_group(job, block)
                                         : group_of_bits(job, block);
}

static void draw_part(const void *argument, int64_t part, int thread) {
    const Job *job = argument;
    const int64_t bytes = buffer_bytes(job->output.buffer);
    const int64_t whole_groups = bytes / (int64_t)sizeof(Group);
    const int64_t end = share_start(ceil_div(bytes, sizeof(Group)), job->parts, part + 1);
    char *data = view_data(job->output);
    for (int64_t index = share_start(ceil_div(bytes, sizeof(Group)), job->parts, part); index < end; index++) {
        const Group group = draw_group(job, index);
        memcpy(data + index * sizeof(Group), &group, index < whole_groups ? sizeof(Group) : bytes % sizeof(Group));
    }
}

/* The stream goes through all the samples of one parameter before those of the next. */
static void draw_gamma_part(const void *argument, int64_t part, int thread) {
    const Job *job = argument;
    const View input = job->step->inputs[job->step->input_count - 1];
    const Tensor shapes = {TYPE_FLOAT64, *input.shape, view_data(input)};
    const int64_t count = view_count(job->output);
    const int64_t kinds = view_count(input);
    double *samples = job->output.buffer->data;
    for (int64_t i = share_start(count, job->parts, part); i < share_start(count, job->parts, part + 1); i++) {
        const uint64_t place = i % kinds * (count / kinds) + i / kinds;
        samples[i] =
            gamma_draw(philox_skipped(job->stream, place * BLOCKS_FOR_A_GAMMA), tensor_real(&shapes, i % kinds));
    }
}

/* Fisher and Yates's shuffle, a word for each swap. */
static void draw_permutation(Philox stream, int64_t *order, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        order[i] = i;
    }
    for (int64_t i = 0; i + 1 < count; i++) {
        const uint32_t word = philox_block(philox_skipped(stream, i / PHILOX_WORDS)).words[i % PHILOX_WORDS];
        const int64_t other = i + word % (count - i);
        const int64_t displaced = order[i];
        order[i] = order[other];
        order[other] = displaced;
    }
}

static Philox stream_of(const Launch *launch) {
    const Step *step = launch->step;
    if (step->input_count < 2) {
        const Context *context = arena_context(launch->device->arena);
        return philox_scrambled((Philox){context->settings.seed, step->draw.identity, context->trip});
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
    const Job job = {launch->step, stream_of(launch), output, type_size(view_type(output)) == sizeof(uint64_t),
                     threads_for(cpu_of(launch), OPERATIONS * (double)view_count(output))};
    if (job.step->draw.distribution == DRAW_PERMUTATION) {
        draw_permutation(job.stream, output.buffer->data, view_count(output));
    } else {
        pool_run(cpu_of(launch)->pool, job.parts,
                 job.step->draw.distribution == DRAW_GAMMA ? draw_gamma_part : draw_part, &job);
    }
}

void prepare_random(Arena *arena, Launch *launch) {
    launch->run = run_random;
}
