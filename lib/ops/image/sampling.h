/* Reading images between their pixels. */
#ifndef GTAPE_OPS_IMAGE_SAMPLING_H
#define GTAPE_OPS_IMAGE_SAMPLING_H

#include "ops/formula.h"

/* Along one axis, the pixels that each sample reads and their weights. Both are [samples..., taps]. */
typedef struct Taps {
    Value pixels;
    Value weights;
} Taps;

/* The pixels on both sides of each position. They are floats, and may lie outside the image. */
Taps linear_taps(Graph *g, Value positions);

/* The same taps with int32 pixels, moved to the nearest that an axis of `size` has. */
Taps taps_within(Graph *g, Taps taps, Value size);

/* The weight at a distance, by Mitchell and Netravali's cubic with the parameters b and c. */
Value cubic_kernel(Graph *g, Value distance, double b, double c);

/* The type in which pixels of a type are mixed. */
DType mixing_type(DType pixel_type);

/* Images [batch, height, width, channels], sampled on a grid. `taps` are for the rows, then the columns. */
Value sampled_on_grid(Graph *g, Value images, const Taps taps[2]);

/* The transpose of that: the samples, added into images of `size` = [height, width]. */
Value spread_from_grid(Graph *g, Value samples, const Taps taps[2], Value size);

/* A pair [height, width], known to be one and to be positive. */
Value image_size(Graph *g, Value size);

#endif
