#include "cmd/gtape/draw.h"

#include "check/numerics.h"
#include "io/values.h"

/* What stands for the unknown. The larger ones are for windows and strides. */
typedef struct Sizes {
    int64_t first_axis, other_axes;
    int rank;
} Sizes;

static const Sizes SIZES[] = {{3, 3, 1}, {2, 2, 2}, {1, 1, 0}, {2, 8, 3}, {1, 8, 4}, {1, 32, 4}, {1, 224, 2}};

/* The later ones are for logarithms, roots and small tables. */
typedef struct Ranges {
    const char *floats, *integers;
} Ranges;

static const Ranges RANGES[] = {{"-1..1", "1..3"}, {"0..1", "0..1"}, {"1..2", "0..0"}, {"-1..0", "0..1"}};

/* Past this many inputs, they all take one range. */
enum { MOST_RANGED_APART = 16 };

typedef struct Trial {
    Arena *arena;
    Rig rig; /* the drawn inputs come last */
    Values unfed;
    Values needed;
    const Sizes *sizes;
    const Ranges **ranges; /* for each unfed input */
    bool has_nan;
} Trial;

static const Tensor *draw(const Trial *t, int position) {
    Value input = t->unfed.items[position];
    Shape shape = rank_of(input) == UNKNOWN ? shape_of_rank(t->arena, t->sizes->rank) : *input->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t chosen = axis == 0 ? t->sizes->first_axis : t->sizes->other_axes;
        shape.dims[axis] = shape.dims[axis] == UNKNOWN ? chosen : shape.dims[axis];
    }
    if (!type_in(input->type, PLAIN_DATA)) {
        fail(t->arena, "the input '%s' is %s, and cannot be drawn; --feed a tensor after it", input->node->name,
             type_name(input->type));
    }
    const char *range = type_in(input->type, TRAINABLE) ? t->ranges[position]->floats
                        : input->type == TYPE_BOOL      ? "0..1"
                                                        : t->ranges[position]->integers;
    const Recipient recipient = {input->node->name, input->type, shape, position, SERIES_UNFED};
    return values_read(t->arena, formatted(t->arena, "random:%s", range), &recipient).items->tensor;
}

static void run_trial(void *argument) {
    Trial *t = argument;
    for (int i = 0; i < t->unfed.count; i++) {
        t->rig.values.items[t->rig.values.count - t->unfed.count + i] = draw(t, i);
    }
    const Tensor **values = rig_compute(&t->rig, t->arena, t->needed);
    t->has_nan = false;
    for (int i = 0; i < t->needed.count; i++) {
        t->has_nan |= first_unsound(values[i], ONLY_NANS) != NO_ELEMENT;
    }
}

static bool all_sizes_known(const Values *inputs) {
    for (int i = 0; i < inputs->count; i++) {
        if (!shape_is_known(inputs->items[i]->shape)) {
            return false;
        }
    }
    return true;
}

static void set_ranges(Trial *t, const Ranges *ranges) {
    for (int i = 0; i < t->unfed.count; i++) {
        t->ranges[i] = ranges;
    }
}

static bool runs(Trial *t) {
    Context *context = arena_context(t->arena);
    const bool has_run = attempt_optional(context, run_trial, t);
    context->trip = 0;
    return has_run;
}

/* Gives one input the first range before `end` that makes no NaN. False, with its range as it was, if none does. */
static bool finds_own_range(Trial *t, int input, const Ranges *end) {
    const Ranges *before = t->ranges[input];
    for (t->ranges[input] = RANGES; t->ranges[input] < end; t->ranges[input]++) {
        if (t->ranges[input] != before && runs(t) && !t->has_nan) {
            return true;
        }
    }
    t->ranges[input] = before;
    return false;
}

static int ranged_apart(const Trial *t) {
    return t->unfed.count > 1 && t->unfed.count <= MOST_RANGED_APART ? t->unfed.count : 0;
}

/* One input's logarithm must not keep the others positive, where a rule may be wrong only below zero. */
static void widen_ranges(Trial *t) {
    for (int i = 0; i < ranged_apart(t); i++) {
        finds_own_range(t, i, t->ranges[i]);
    }
}

/* Tries one range for all inputs but one. */
static bool finds_mixed_ranges(Trial *t) {
    for (const Ranges *common = RANGES; common < RANGES + LENGTH(RANGES); common++) {
        set_ranges(t, common);
        for (int i = 0; i < ranged_apart(t); i++) {
            if (finds_own_range(t, i, RANGES + LENGTH(RANGES))) {
                return true;
            }
        }
    }
    return false;
}

/* Leaves the trial run on the best ranges. False if the sizes can be computed on none. */
static bool search_ranges(Trial *t) {
    const Ranges *computable = NULL;
    bool is_sound = false;
    for (const Ranges *common = RANGES; common < RANGES + LENGTH(RANGES) && !is_sound; common++) {
        set_ranges(t, common);
        const bool has_run = runs(t);
        is_sound = has_run && !t->has_nan;
        if (is_sound && common == RANGES) {
            return true;
        }
        computable = has_run && !computable ? common : computable;
    }
    if (!computable) {
        return false;
    }
    if (is_sound || finds_mixed_ranges(t)) {
        widen_ranges(t);
    } else {
        set_ranges(t, computable);
    }
    run_trial(t);
    return true;
}

/* Leaves the trial at the best choice, which is the first if none can be computed. */
static void search(Trial *t) {
    const Sizes *sizes_end = SIZES + (all_sizes_known(&t->unfed) ? 1 : LENGTH(SIZES));
    for (t->sizes = SIZES; t->sizes < sizes_end; t->sizes++) {
        if (search_ranges(t)) {
            return;
        }
    }
    t->sizes = SIZES;
    set_ranges(t, RANGES);
    if (!runs(t)) {
        const Context *context = arena_context(t->arena);
        fail_as(t->arena, context->failure, "%s (on inputs drawn at random; --feed gives others)", context->message);
    }
}

Rig rig_with_drawn_inputs(const Job *job, Values needed) {
    Context *context = arena_context(job->arena);
    Trial trial = {job->arena, job_rig(job), job_unfed_inputs(job, needed), needed};
    trial.ranges = NEW_ARRAY(job->arena, const Ranges *, trial.unfed.count);
    for (int i = 0; i < trial.unfed.count; i++) {
        PUSH(job->arena, &trial.rig.inputs, trial.unfed.items[i]);
        PUSH(job->arena, &trial.rig.values, NULL);
    }
    if (trial.unfed.count > 0) {
        void (*const on_warning)(const char *) = context->on_warning;
        context->on_warning = NULL;
        search(&trial);
        context->on_warning = on_warning;
    }
    if (trial.has_nan) {
        warn(job->arena, "every range tried for the unfed inputs gives NaN; --feed gives inputs that suit the model");
    }
    return trial.rig;
}
