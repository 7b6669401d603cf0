/* Interpolation between pixels. Each output sample is a weighted sum of a few input pixels, which are called its
 * taps. */
#ifndef GTAPE_OPS_IMAGE_SAMPLING_H
#define GTAPE_OPS_IMAGE_SAMPLING_H

#include "ops/formula.h"

/* The taps along one axis: the pixels that each sample reads, and their weights. Both are [samples..., taps]. */
typedef struct Taps {
    Value pixels;
    Value weights;
    bool is_padded; /* Samples with fewer taps are filled up with weights of 0, which must hide an infinity or a NaN. */
} Taps;

/* Returns the two taps of linear interpolation at each position. The pixel indices are floats, and may lie outside the
 * image. */
Taps linear_taps(Graph *g, Value positions);

/* Clamps the pixel indices to [0, size), and casts them to int32. */
Taps taps_within(Graph *g, Taps taps, Value size);

/* Returns the weight at a distance under the Mitchell-Netravali cubic filter with the parameters b and c. */
Value cubic_kernel(Graph *g, Value distance, double b, double c);

/* Returns the type in which pixels are interpolated: float64 for float64, and float32 for all others. */
DType mixing_type(DType pixel_type);

/* Resamples images [batch, height, width, channels]. `taps` holds those of the rows, and then those of the columns. */
Value sampled_on_grid(Graph *g, Value images, const Taps taps[2]);

/* The transpose of `sampled_on_grid`, and so its gradient: adds the weighted samples into images of `size`, which is
 * [height, width]. */
Value spread_from_grid(Graph *g, Value samples, const Taps taps[2], Value size);

/* Returns `size`, after checking that it is a positive pair [height, width]. */
Value image_size(Graph *g, Value size);

#endif
