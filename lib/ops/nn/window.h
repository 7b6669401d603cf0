/* What convolutions and poolings share: the layout of images, and the geometry of a sliding window. */
#ifndef GTAPE_OPS_NN_WINDOW_H
#define GTAPE_OPS_NN_WINDOW_H

#include "graph/graph.h"

/* Whether the node's data_format, if it has one, puts channels before the spatial axes. */
bool has_channels_first(Arena *arena, const Node *n);

/* The same op with channels last, between transposes. `inputs` has a letter for each input: `i` images, `s` their
 * sizes, `-` neither. */
Value with_channels_last(Graph *g, const Node *n, int rank, const char *inputs, bool gives_images);

/* An attribute with a positive number for each axis, of which those for the batch and the channels are 1. */
Ints window_attr(Arena *arena, const Node *n, const char *name, int rank);

/* The window of `taps` (one for each spatial axis) over `images`. Sizes that are unknown stay so. */
Window window_over(Arena *arena, const Node *n, const Shape *images, const int64_t *taps);

Shape window_result(const Window *window, int rank, int64_t channels);

#endif
