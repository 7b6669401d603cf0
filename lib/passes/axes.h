/* Along which axis of each operand a step's work falls into independent slices. */
#ifndef GTAPE_PASSES_AXES_H
#define GTAPE_PASSES_AXES_H

#include "step/step.h"

enum { WHOLE = -1 };

/* The axis that is shorter in a slice, or WHOLE. */
int shrunk_axis(const Step *step, int operand);

/* The same, unless the operand is broadcast along it. Every slice reads all of an input that is WHOLE, and gives a term
 * of such an output. */
int tiled_axis(const Step *step, int operand);

typedef struct TileSplit {
    int64_t extent;      /* any divisor of this may be the number of slices; 1 if the step cannot be cut */
    double tiled_bytes;  /* over all slices */
    double whole_bytes;  /* for each slice */
    double summed_bytes; /* likewise */
} TileSplit;

/* Slice i of n touches only the i-th n-th of each sliced operand's buffer, so that steps agree on what a slice is. */
TileSplit tile_split_of(const Step *step);

#endif
