/* The analysis behind batch tiling: along which axis of each operand a step's work divides into independent tiles. */
#ifndef GTAPE_PASSES_AXES_H
#define GTAPE_PASSES_AXES_H

#include "step/step.h"

/* This stands in place of an axis for an operand that is not divided. */
enum { WHOLE = -1 };

/* Returns the axis of an operand that is shorter in a tile, or WHOLE. */
int shrunk_axis(const Step *step, int operand);

/* Returns the axis along which tiles use different data. That is `shrunk_axis`, unless the operand is broadcast along
 * it. Every tile reads all of a WHOLE input, and computes a partial sum of a WHOLE output. */
int tiled_axis(const Step *step, int operand);

typedef struct TileSplit {
    int64_t extent;      /* Any divisor of this may be the number of tiles. It is 1 if the step cannot be tiled. */
    double tiled_bytes;  /* The tiles share these bytes among them. */
    double whole_bytes;  /* Every tile reads all of these bytes. */
    double summed_bytes; /* Every tile writes a partial sum of this size. */
} TileSplit;

/* Says how a step can be tiled. Tile i of n must touch only the i-th of n equal parts of each tiled buffer, so that
 * consecutive steps agree on what a tile is. */
TileSplit tile_split_of(const Step *step);

#endif
