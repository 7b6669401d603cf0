/* The points at which a check is made: the fed inputs, with random values for the others. */
#ifndef GTAPE_CHECK_POINTS_H
#define GTAPE_CHECK_POINTS_H

#include "autodiff/tape.h"
#include "check/evaluator.h"

/* An input that the user did not feed. */
typedef struct Unfed {
    const char *name;
    Value input;
    Shape shape;            /* as far as it is known */
    const Tensor *fallback; /* of a flag, the default that the model has for it; else NULL */
} Unfed;

typedef VECTOR(Unfed) UnfedInputs;

/* Of the flags. Past three flags, not every combination is one. */
enum { MOST_SETTINGS = 8 };

typedef struct Point {
    Evaluator evaluator;
    int setting;
    bool overrides_default;  /* of some flag, so that the model need not run there */
    const char *description; /* of what was drawn; NULL if nothing was */
} Point;

typedef struct Sampler Sampler;

/* Finds sizes and ranges on which the tape's targets can be computed and have no NaN. Fails if it finds none on which
 * they can be computed at all. */
Sampler *sampler_new(Arena *arena, const Evaluator *evaluator, const UnfedInputs *unfed, const Tape *tape);

/* The main points have ordinary scales and every setting of the flags. Those after them have any scale. */
int main_point_count(const Sampler *sampler);

/* `evaluator` with the point's inputs. A point that leaves the graph's domain is drawn again with fewer liberties. If
 * none helps, a main point takes the plainest draw, and a later one gives false. */
bool sample_point(Sampler *sampler, Arena *arena, const Evaluator *evaluator, int index, Point *point);

/* Centres the scales of the later points on the one at which a float value moves by about 1, whatever the units of the
 * inputs. This comes after the first point. */
void adopt_unit_of(Sampler *sampler, const Evaluator *evaluator, Value value);

#endif
