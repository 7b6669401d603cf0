/* A variant is a copy of a differentiated graph, with its loops and branches, that is changed for a closer look at one
 * point. It leaves out the assertions, which the original has passed. */
#ifndef GTAPE_SINGULAR_VARIANT_H
#define GTAPE_SINGULAR_VARIANT_H

#include "autodiff/singularities.h"

/* Which decisions keep their outcome at the point while the sources move. Each level includes the one before. */
typedef enum {
    FREEZE_NOTHING,
    FREEZE_RULES, /* The rules of ReLU, Maximum and their like keep their sides. */
    FREEZE_KINKS, /* So do that of Abs, and the model's own roundings and comparisons, but for guards. */
    FREEZE_ALL,   /* So do its guards and signs. */
    FREEZINGS
} Freezing;

typedef struct VariantChanges {
    bool moves;     /* Every float is float64, and the sources move along a line. */
    bool zero_wins; /* The zero rule holds in the backward pass's matrix products, convolutions and solves too. */
    Freezing freezing;
} VariantChanges;

typedef struct Variant {
    Graph *graph;
    /* There is one for each input of the original, of the same type. If the sources move, two scalars follow: the step,
     * as a float64 share of each element's size, and an int32 that chooses the line. */
    Values inputs;
    const Value *copies; /* By the id of an original value, this is what stands for it. */
    int frozen_count;    /* It has this many frozen decisions and stopped values, which need the runtime's holds. */
} Variant;

Variant variant_new(Arena *arena, const Singularities *singularities, Values inputs, VariantChanges changes);

#endif
