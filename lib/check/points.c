#include "check/points.h"

#include "base/text.h"
#include "check/directions.h"
#include "check/draws.h"
#include "check/numerics.h"
#include "check/sizes.h"

#include <math.h>

static const double MAIN_SCALES[] = {1, 10, 0.1};

/* The next points' scales are in the sampler's unit. They come in pairs, so that each meets both values of a flag. */
static const double FURTHER_SCALES[] = {20, 30, 3, 2, 0.5, 0.7, 300, 500, 2e-2, 3e-2, 2e4, 3e4};

/* Past this many inputs, they all take one domain. */
enum { MOST_SEARCHED_APART = 16 };

enum { NAMES_DESCRIBED = 6 };

/* Every other point has these integers if it can, which reach the first row of a table and the later branches. */
enum { LOWEST_VARIED = 0, HIGHEST_VARIED = 7 };

typedef enum { DOES_NOT_RUN, HAS_NAN, HAS_INFINITY, IS_FINITE } Soundness;

/* The domains that suit one setting of the flags. */
typedef struct FlagSetting {
    int *domains; /* for each input; NULL until they are searched for */
    Soundness soundness;
} FlagSetting;

struct Sampler {
    Arena *arena;
    UnfedInputs unfed;
    Values inputs;
    Values targets;
    const Shape *shapes;
    const Shape *roomier;
    double unit;
    int setting_count;
    FlagSetting settings[MOST_SETTINGS];
    bool *stays[2]; /* for scales below and above 1: the inputs that leave the graph's domain with them */
};

/* One try at a point. */
typedef struct Attempt {
    const Sampler *sampler;
    const Evaluator *evaluator;
    int index;
    const int *domains;
    const Shape *shapes;
    const bool *stays; /* the inputs that keep the scale 1; NULL if none does */
    bool is_unscaled;
    bool varies_integers;
} Attempt;

int main_point_count(const Sampler *s) {
    bool has_numbers = false;
    for (int i = 0; i < s->unfed.count; i++) {
        has_numbers |= !s->unfed.items[i].fallback;
    }
    return (int)max_i64(s->setting_count, has_numbers ? LENGTH(MAIN_SCALES) : 1);
}

/* Spreads the points evenly over 0..1, however many are taken. */
static double spread(int index) {
    return fmod(index * 0.6180339887498949, 1);
}

static double scale_at(const Sampler *s, int index, int input) {
    const int further = index - main_point_count(s);
    if (further < 0) {
        return MAIN_SCALES[index % LENGTH(MAIN_SCALES)];
    }
    if (further < LENGTH(FURTHER_SCALES)) {
        return s->unit * FURTHER_SCALES[further];
    }
    /* In turn: ordinary scales, any one unit for all inputs, and a unit for each. */
    const int turn = further / 3;
    return further % 3 == 0   ? s->unit * pow(10, 2.5 * spread(turn) - 0.5)
           : further % 3 == 1 ? pow(10, 24 * spread(turn) - 12)
                              : pow(10, 12 * spread(turn * (input + 1)) - 6);
}

/* The first three flags count through the settings, and the later ones follow mixtures of those. */
static bool is_flipped(int setting, int flag) {
    static const int MIXTURES[] = {1, 2, 4, 3, 5, 6, 7};
    return __builtin_parity(setting & MIXTURES[flag % LENGTH(MIXTURES)]);
}

static Point point_of(const Attempt *a, Arena *arena) {
    const Sampler *s = a->sampler;
    Point point = {.setting = a->index % s->setting_count};
    const Tensor **drawn = NEW_ARRAY(arena, const Tensor *, s->unfed.count);
    Strings words = {0};
    for (int i = 0, flags = 0; i < s->unfed.count; i++) {
        const Unfed *unfed = &s->unfed.items[i];
        const bool flips = unfed->input->type == TYPE_BOOL && is_flipped(point.setting, flags++);
        InputDraw draw = {DOMAINS[a->domains[i]],
                          a->is_unscaled || (a->stays && a->stays[i]) ? 1 : scale_at(s, a->index, i),
                          flips != (unfed->fallback && tensor_integer(unfed->fallback, 0)), a->index, i};
        if (a->varies_integers) {
            draw.domain.lowest_integer = LOWEST_VARIED;
            draw.domain.highest_integer = HIGHEST_VARIED;
        }
        drawn[i] = draw_input(arena, unfed->input->type, &a->shapes[i], &draw);
        point.overrides_default |= flips && unfed->fallback;
        PUSH(arena, &words, formatted(arena, "%s = %s", unfed->name, draw_text(arena, drawn[i], &draw)));
    }
    point.evaluator = evaluator_with(a->evaluator, arena, s->inputs, drawn);
    point.description = words.count > 0 ? joined(arena, &words, NAMES_DESCRIBED) : NULL;
    return point;
}

static Soundness soundness_of(const Attempt *a) {
    const Sampler *s = a->sampler;
    Arena *scratch = arena_child(s->arena);
    const Point point = point_of(a, scratch);
    const Tensor **outputs = evaluator_try(&point.evaluator, scratch, s->targets, NULL);
    const Soundness soundness = !outputs                                                 ? DOES_NOT_RUN
                                : any_unsound(outputs, s->targets.count, ONLY_NANS)      ? HAS_NAN
                                : any_unsound(outputs, s->targets.count, INFINITIES_TOO) ? HAS_INFINITY
                                                                                         : IS_FINITE;
    arena_free(scratch);
    return soundness;
}

static int searched_apart(const Sampler *s) {
    return s->unfed.count > 1 && s->unfed.count <= MOST_SEARCHED_APART ? s->unfed.count : 0;
}

static void set_domains(const Sampler *s, int *domains, int domain) {
    for (int i = 0; i < s->unfed.count; i++) {
        domains[i] = domain;
    }
}

/* Gives one input the first domain before `end` that makes no NaN. False, with its domain as it was, if none does. */
static bool finds_own_domain(const Attempt *a, int *domains, int input, int end) {
    const int before = domains[input];
    for (domains[input] = 0; domains[input] < end; domains[input]++) {
        if (domains[input] != before && soundness_of(a) > HAS_NAN) {
            return true;
        }
    }
    domains[input] = before;
    return false;
}

/* Tries one domain for all inputs but one. */
static bool finds_mixed_domains(const Attempt *a, int *domains) {
    for (int common = 0; common < DOMAIN_COUNT; common++) {
        set_domains(a->sampler, domains, common);
        for (int i = 0; i < searched_apart(a->sampler); i++) {
            if (finds_own_domain(a, domains, i, DOMAIN_COUNT)) {
                return true;
            }
        }
    }
    return false;
}

/* Where every domain gives a NaN, the first that runs is kept. */
static FlagSetting search_domains(const Sampler *s, const Evaluator *evaluator, int setting) {
    int *domains = NEW_ARRAY(s->arena, int, s->unfed.count);
    const Attempt a = {s, evaluator, setting, domains, s->shapes, .is_unscaled = true};
    int runnable = -1;
    Soundness soundness = DOES_NOT_RUN;
    for (int common = 0; common < DOMAIN_COUNT && soundness <= HAS_NAN; common++) {
        set_domains(s, domains, common);
        soundness = soundness_of(&a);
        if (soundness > HAS_NAN && common == 0) {
            return (FlagSetting){domains, soundness};
        }
        runnable = runnable < 0 && soundness != DOES_NOT_RUN ? common : runnable;
    }
    if (soundness <= HAS_NAN && !finds_mixed_domains(&a, domains)) {
        set_domains(s, domains, (int)max_i64(runnable, 0));
        return (FlagSetting){domains, soundness_of(&a)};
    }
    /* One input's logarithm must not keep the others positive, where a rule may be wrong only below zero. */
    for (int i = 0; i < searched_apart(s); i++) {
        finds_own_domain(&a, domains, i, domains[i]);
    }
    return (FlagSetting){domains, soundness_of(&a)};
}

static const Tensor **compute_on_shapes(void *argument, Arena *arena, const Shape *shapes, Values values) {
    Attempt a = *(const Attempt *)argument;
    a.shapes = shapes;
    const Point point = point_of(&a, arena);
    return evaluator_try(&point.evaluator, arena, values, NULL);
}

static void choose_shapes(Sampler *s, const Evaluator *evaluator, const Tape *tape) {
    Shape *declared = NEW_ARRAY(s->arena, Shape, s->unfed.count);
    for (int i = 0; i < s->unfed.count; i++) {
        const Unfed *unfed = &s->unfed.items[i];
        declared[i] = unfed->input->type == TYPE_BOOL && unfed->shape.rank == UNKNOWN ? SCALAR_SHAPE : unfed->shape;
    }
    int *domains = NEW_ARRAY(s->arena, int, s->unfed.count);
    Attempt a = {s, evaluator, .domains = domains, .is_unscaled = true};
    SizeSearch search = {s->arena, tape, declared, s->unfed.count, compute_on_shapes, &a};
    for (int i = 0; i < DOMAIN_COUNT * min_i64(s->setting_count, 2) && !s->shapes; i++) {
        set_domains(s, domains, i % DOMAIN_COUNT);
        a.index = i / DOMAIN_COUNT;
        s->shapes = search_sizes(&search);
    }
    s->shapes = s->shapes ? s->shapes : plainest_sizes(&search);
    s->roomier = roomier_sizes(&search, s->shapes);
}

Sampler *sampler_new(Arena *arena, const Evaluator *evaluator, const UnfedInputs *unfed, const Tape *tape) {
    Sampler *s =
        CLONE(arena, Sampler, (&(Sampler){arena, *unfed, .targets = tape->targets, .unit = 1, .setting_count = 1}));
    for (const Unfed *u = unfed->items; u < unfed->items + unfed->count; u++) {
        if (!type_in(u->input->type, PLAIN_DATA)) {
            fail(arena, "the input '%s' is %s, and cannot be drawn; --feed a tensor after it", u->name,
                 type_name(u->input->type));
        }
        s->setting_count = (int)min_i64(s->setting_count << (u->input->type == TYPE_BOOL), MOST_SETTINGS);
        PUSH(arena, &s->inputs, u->input);
    }
    choose_shapes(s, evaluator, tape);
    return s;
}

/* Scales the inputs one after another, and leaves out each that takes the graph out of its domain. */
static bool *inputs_that_stay(const Attempt *scaled, Soundness wanted) {
    const Sampler *s = scaled->sampler;
    bool *stays = NEW_ARRAY(s->arena, bool, s->unfed.count);
    Attempt a = *scaled;
    a.stays = memset(stays, true, s->unfed.count);
    for (int i = 0; i < searched_apart(s); i++) {
        stays[i] = false;
        stays[i] = soundness_of(&a) < wanted;
    }
    return stays;
}

static bool has_integers(const Sampler *s) {
    bool has = false;
    for (int i = 0; i < s->inputs.count; i++) {
        has |= type_in(s->inputs.items[i]->type, INTEGERS);
    }
    return has;
}

/* Gives up one liberty after another, until the outputs are as sound as at the setting's own point. */
static bool settle(Sampler *s, Attempt *a, Soundness wanted) {
    const bool is_main = a->index < main_point_count(s);
    if (a->varies_integers || a->shapes != s->shapes) {
        if (soundness_of(a) >= wanted) {
            return true;
        }
        a->varies_integers = false;
        a->shapes = s->shapes;
    }
    if (soundness_of(a) >= wanted) {
        return true;
    }
    bool **stays = &s->stays[scale_at(s, a->index, 0) > 1];
    *stays = *stays ? *stays : inputs_that_stay(a, wanted);
    a->stays = *stays;
    if (soundness_of(a) >= wanted) {
        return true;
    }
    *a = (Attempt){s, a->evaluator, a->index % s->setting_count, a->domains, s->shapes, .is_unscaled = true};
    return is_main;
}

bool sample_point(Sampler *s, Arena *arena, const Evaluator *evaluator, int index, Point *point) {
    if (s->unfed.count == 0) {
        *point = (Point){*evaluator};
        return true;
    }
    FlagSetting *setting = &s->settings[index % s->setting_count];
    *setting = setting->domains ? *setting : search_domains(s, evaluator, index % s->setting_count);
    const int turn = index / s->setting_count;
    Attempt a = {s,
                 evaluator,
                 index,
                 setting->domains,
                 index >= main_point_count(s) && turn % 2 ? s->roomier : s->shapes,
                 .is_unscaled = index == 0,
                 .varies_integers = turn % 2 && has_integers(s)};
    if (setting->soundness <= HAS_NAN) {
        a = (Attempt){s, evaluator, index % s->setting_count, setting->domains, s->shapes, .is_unscaled = true};
    }
    const bool is_settled = index == 0 || setting->soundness <= HAS_NAN || settle(s, &a, setting->soundness);
    *point = point_of(&a, arena);
    return is_settled;
}

/* The response is the change from one draw to the next, which leaves out what biases add. */
void adopt_unit_of(Sampler *s, const Evaluator *evaluator, Value value) {
    Arena *scratch = arena_child(s->arena);
    const Tensor *seen[2] = {0};
    for (int i = 0; i < LENGTH(seen); i++) {
        const Point point = point_of(
            &(Attempt){s, evaluator, i * s->setting_count, s->settings->domains, s->shapes, .is_unscaled = true},
            scratch);
        const Tensor **values = evaluator_try(&point.evaluator, scratch, value_span(&value, 1), NULL);
        seen[i] = values ? *values : NULL;
    }
    if (seen[0] && seen[1] && shape_equal(&seen[0]->shape, &seen[1]->shape)) {
        const Reals change = reals_of(scratch, seen[0]);
        const Reals other = reals_of(scratch, seen[1]);
        for (int64_t i = 0; i < change.count; i++) {
            change.at[i] -= other.at[i];
        }
        s->unit = largest_size(change) > 0 ? 2 / largest_size(change) : 1;
    }
    arena_free(scratch);
}
