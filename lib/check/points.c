/* Varies the plain draw from point to point, and takes back what leaves the graph's domain. */
#include "check/sampler.h"

#include "check/directions.h"

#include <math.h>

static const double MAIN_SCALES[] = {1, 10, 0.1};

/* The next points' scales are in the sampler's unit. They come in pairs, so that each meets both values of a flag. */
static const double FURTHER_SCALES[] = {20, 30, 3, 2, 0.5, 0.7, 300, 500, 2e-2, 3e-2, 2e4, 3e4};

/* A few integers are often sizes or counts, which cost time, and many are ids, labels or pixels. */
enum { FEW_INTEGERS = 5, HIGHEST_OF_FEW = 31, HIGHEST_OF_MANY = 65535 };

/* A larger threshold is not tried, since the input may count iterations too. */
static const double LARGEST_THRESHOLD = 1e5;

/* The positions in an input's stream that decide how it is varied. */
enum { CHOOSES_KIND = -1, CHOOSES_VALUE = -2, CHOOSES_OFFSET = -3 };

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
    /* In turn: scales near the unit, any one scale for all inputs, and a scale for each. */
    const int turn = further / 3;
    return further % 3 == 0   ? s->unit * pow(10, 4 * spread(turn) - 1)
           : further % 3 == 1 ? pow(10, 24 * spread(turn) - 12)
                              : pow(10, 12 * spread(turn * (input + 1)) - 6);
}

static void fix_at(InputDraw *draw, double value) {
    draw->domain = (Domain){value, value, (int64_t)value, (int64_t)value};
    draw->scale = 1;
}

/* A single number may be a switch, so it often takes a value that the graph compares with. */
static void vary_for_search(const Sampler *s, int input, bool is_late_flag, InputDraw *draw) {
    const DType type = s->inputs.items[input]->type;
    const double kind = random_fraction(draw->stream, CHOOSES_KIND);
    const double value = random_fraction(draw->stream, CHOOSES_VALUE);
    if (type == TYPE_BOOL) {
        draw->flag = is_late_flag ? value < 0.5 : draw->flag;
    } else if (shape_count(&s->shapes[input]) == 1 && kind < 0.4) {
        const double offset =
            type_in(type, INTEGERS) ? floor(3 * random_fraction(draw->stream, CHOOSES_OFFSET)) - 1 : 0;
        fix_at(draw, s->thresholds.items[(int)(value * s->thresholds.count)] + offset);
    } else if (type_in(type, INTEGERS)) {
        draw->domain.lowest_integer = 0;
        draw->domain.highest_integer = (int64_t)pow((double)s->highest_integers[input], kind < 0.7 ? value : 1);
    } else if (kind > 0.75) {
        draw->scale = -draw->scale; /* A domain on one side of zero may have a second part on the other. */
    }
}

/* The later main points start their integers at 0, which is often padding or the first branch. */
static void vary_discrete(const Sampler *s, int index, PointDraw *draw) {
    const bool is_main = index < main_point_count(s);
    for (int i = 0, flags = 0; i < s->unfed.count; i++) {
        flags += s->inputs.items[i]->type == TYPE_BOOL;
        if (is_main) {
            draw->inputs[i].domain.lowest_integer = 0;
        } else {
            vary_for_search(s, i, 1 << min_i64(flags, MOST_SETTINGS) > MOST_SETTINGS, &draw->inputs[i]);
        }
    }
    draw->shapes = !is_main && index / s->setting_count % 2 ? s->roomier : s->shapes;
}

/* Each gives up more of the point's variety than the one before. */
typedef enum { VARIED, SCALED, POSITIVE, NEGATIVE, PARTLY_SCALED, RETREAT_COUNT } Retreat;

/* `stays` marks the inputs that keep the scale 1, and may be NULL. */
static PointDraw scaled_draw(const Sampler *s, Arena *arena, int index, const bool *stays) {
    const PointDraw draw = plain_draw(s, arena, s->settings[index % s->setting_count].domains, index);
    for (int i = 0; i < s->unfed.count; i++) {
        draw.inputs[i].scale = stays && stays[i] ? 1 : scale_at(s, index, i);
    }
    return draw;
}

/* Scales the inputs one after another, and leaves out each that takes the graph out of its domain. */
static const bool *inputs_that_stay(Sampler *s, Arena *arena, const Evaluator *evaluator, int index) {
    bool **stays = &s->stays[scale_at(s, index, 0) > 1];
    if (!*stays) {
        *stays = memset(NEW_ARRAY(s->arena, bool, s->unfed.count), true, s->unfed.count);
        for (int i = 0; i < searched_apart(s); i++) {
            (*stays)[i] = false;
            const PointDraw draw = scaled_draw(s, arena, index, *stays);
            (*stays)[i] = soundness_of(s, evaluator, &draw) < s->settings[draw.setting].soundness;
        }
    }
    return *stays;
}

static PointDraw draw_for(Sampler *s, Arena *arena, const Evaluator *evaluator, int index, Retreat retreat) {
    PointDraw draw =
        scaled_draw(s, arena, index, retreat == PARTLY_SCALED ? inputs_that_stay(s, arena, evaluator, index) : NULL);
    if (retreat == VARIED) {
        vary_discrete(s, index, &draw);
    }
    for (int i = 0; i < s->unfed.count; i++) {
        Domain *domain = &draw.inputs[i].domain;
        const bool has_both_signs = domain->low < 0 && domain->high > 0;
        domain->low = has_both_signs && retreat == POSITIVE ? 0 : domain->low;
        domain->high = has_both_signs && retreat == NEGATIVE ? 0 : domain->high;
    }
    return draw;
}

bool sample_point(Sampler *s, Arena *arena, const Evaluator *evaluator, int index, SamplePoint *point) {
    if (s->unfed.count == 0) {
        *point = (SamplePoint){*evaluator};
        return true;
    }
    FlagSetting *setting = &s->settings[index % s->setting_count];
    *setting = setting->domains ? *setting : search_domains(s, evaluator, index % s->setting_count);
    for (Retreat retreat = VARIED; retreat < RETREAT_COUNT && index > 0 && setting->soundness > HAS_NAN; retreat++) {
        const PointDraw draw = draw_for(s, arena, evaluator, index, retreat);
        if (soundness_of(s, evaluator, &draw) >= setting->soundness) {
            *point = point_of(s, arena, evaluator, &draw);
            return true;
        }
    }
    const PointDraw plain = plain_draw(s, arena, setting->domains, index % s->setting_count);
    *point = point_of(s, arena, evaluator, &plain);
    return index < main_point_count(s);
}

/* The scale at which a value changes by about 2 from one draw to the next. That leaves out what biases add. */
static double unit_of(const Sampler *s, Arena *arena, const Evaluator *evaluator, Value value) {
    const Tensor *seen[2] = {0};
    for (int i = 0; i < LENGTH(seen); i++) {
        const PointDraw draw = plain_draw(s, arena, s->settings->domains, i * s->setting_count);
        const SamplePoint point = point_of(s, arena, evaluator, &draw);
        const Tensor **values = evaluator_try(&point.evaluator, arena, value_span(&value, 1), NULL);
        seen[i] = values ? *values : NULL;
    }
    if (!seen[0] || !seen[1] || !shape_equal(&seen[0]->shape, &seen[1]->shape)) {
        return 1;
    }
    const Reals change = reals_of(arena, seen[0]);
    const Reals other = reals_of(arena, seen[1]);
    for (int64_t i = 0; i < change.count; i++) {
        change.at[i] -= other.at[i];
    }
    return largest_size(change) > 0 ? 2 / largest_size(change) : 1;
}

/* Bisects for the size of the table or the number of classes that an input indexes. */
static int64_t highest_integer(const Sampler *s, Arena *arena, const Evaluator *evaluator, int input) {
    const PointDraw draw = plain_draw(s, arena, s->settings->domains, 0);
    const bool is_few = shape_is_known(&s->unfed.items[input].shape) && shape_count(&s->shapes[input]) <= FEW_INTEGERS;
    const int64_t limit = type_size(s->inputs.items[input]->type) == 1 ? UINT8_MAX
                          : is_few                                     ? HIGHEST_OF_FEW
                                                                       : HIGHEST_OF_MANY;
    int64_t runs = draw.inputs[input].domain.highest_integer;
    for (int64_t fails = limit + 1; fails - runs > 1;) {
        const int64_t tried = min_i64((runs + fails) / 2, 4 * runs + 3);
        fix_at(&draw.inputs[input], (double)tried);
        *(soundness_of(s, evaluator, &draw) >= s->settings->soundness ? &runs : &fails) = tried;
    }
    return runs;
}

static void gather_thresholds(Sampler *s, const Graph *g) {
    PUSH(s->arena, &s->thresholds, 0);
    PUSH(s->arena, &s->thresholds, 1);
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *n = g->nodes.items[id];
        for (int i = 0; n->name && n->y_count == 1 && n->y[0]->type == TYPE_BOOL && i < n->x_count; i++) {
            const Tensor *known = value_resolved(n->x[i])->known;
            if (known && type_in(known->type, REALS) && tensor_count(known) == 1 &&
                fabs(tensor_real(known, 0)) <= LARGEST_THRESHOLD) {
                PUSH(s->arena, &s->thresholds, tensor_real(known, 0));
            }
        }
    }
}

void prepare_search(Sampler *s, const Evaluator *evaluator, Value watched) {
    Arena *scratch = arena_child(s->arena);
    s->unit = watched ? unit_of(s, scratch, evaluator, watched) : 1;
    s->highest_integers = NEW_ARRAY(s->arena, int64_t, s->unfed.count);
    for (int i = 0; i < s->unfed.count; i++) {
        s->highest_integers[i] =
            type_in(s->inputs.items[i]->type, INTEGERS) ? highest_integer(s, scratch, evaluator, i) : 0;
    }
    gather_thresholds(s, evaluator->graph);
    arena_free(scratch);
}
