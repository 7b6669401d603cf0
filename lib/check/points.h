/* The points at which a check is made: the fed inputs, with random values for the others. */
#ifndef GTAPE_CHECK_POINTS_H
#define GTAPE_CHECK_POINTS_H

#include "autodiff/tape.h"
#include "check/evaluator.h"

/* An input that the user did not feed. */
typedef struct Unfed {
    const char *name;
    Value input;
    Shape shape;            /* Its rank or sizes may be unknown. */
    const Tensor *fallback; /* A flag may have a default in the model. Anything else has NULL. */
} Unfed;

typedef VECTOR(Unfed) UnfedInputs;

/* A setting is one combination of the flags' values. Past three flags, only some are tried. */
enum { MOST_SETTINGS = 8 };

typedef struct SamplePoint {
    Evaluator evaluator;
    int setting;
    bool overrides_default;  /* Some flag is not at its default, so the model need not run here. */
    const char *description; /* This tells what was drawn, and is NULL if nothing was. */
} SamplePoint;

typedef struct Sampler Sampler;

/* Finds sizes and ranges on which the tape's targets can be computed and have no NaN. Fails if it finds none on which
 * they can be computed at all. */
Sampler *sampler_new(Arena *arena, const Evaluator *evaluator, const UnfedInputs *unfed, const Tape *tape);

/* The main points have ordinary scales and every setting of the flags. Those after them have any scale. */
int main_point_count(const Sampler *sampler);

/* `evaluator` with the point's inputs. A point that leaves the graph's domain is drawn again with fewer liberties. If
 * none helps, a main point takes the plainest draw, and a later one gives false. */
bool sample_point(Sampler *sampler, Arena *arena, const Evaluator *evaluator, int index, SamplePoint *point);

/* This comes between the main points and the later ones. Their scales are centred on the one at which `watched` moves
 * by about 1, whatever the units of the inputs. It is a float value, or NULL. */
void prepare_search(Sampler *sampler, const Evaluator *evaluator, Value watched);

#endif
