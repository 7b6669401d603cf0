/* Finds the limits of whole tensors along one line through a point. It begins with a few steps of the length that
 * suits the order of the derivative, and adds longer or shorter ones only while some limit needs them. */
#ifndef GTAPE_SINGULAR_LADDER_H
#define GTAPE_SINGULAR_LADDER_H

#include "base/arena.h"
#include "singular/limit.h"

/* The numbers of one tensor. A complex element is two of them. */
typedef struct Track {
    int64_t count;
    /* The ladder goes on until these limits are settled. It is NULL for a witness, which is only observed. */
    const bool *is_needed;
    const double *at_point; /* These are the numbers at a step of zero if the tensor is a target, and else NULL. */
    Limit *limits;
    double least_size; /* A number that is only noise is measured against this share of the tensor's largest. */
    bool is_all_noise;
} Track;

typedef struct Ladder {
    Track *tracks;
    int track_count;
    int order;
    double sought;   /* The ladder stops once the relative errors are this small. */
    double accepted; /* A limit with a larger relative error is unknown. */
    /* Returns the numbers of each track at a step, which may be negative, or NULL if they cannot be computed. */
    const double *const *(*sample)(void *argument, Arena *arena, double step);
    void *argument;
} Ladder;

/* Sets the fields from `limits` on in every track. */
void ladder_climb(Arena *arena, const Ladder *ladder);

#endif
