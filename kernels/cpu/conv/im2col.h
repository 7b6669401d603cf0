/* The im2col matrix of a convolution: it has a row (a patch) for each position of a window walk, and a column for each
 * tap and channel. It is never stored whole; a reader gathers a few rows at a time. */
#ifndef GTAPE_KERNELS_CPU_CONV_IM2COL_H
#define GTAPE_KERNELS_CPU_CONV_IM2COL_H

#include "kernels/cpu/conv/window_walk.h"

typedef struct Im2col {
    WindowWalk walk;
    int64_t depth; /* the channels that each tap reads, which are those of one group */
} Im2col;

/* Columns of the matrix that are contiguous in the image, so that one memcpy moves them. */
typedef struct PatchSpan {
    int64_t source;             /* the offset in bytes from the window's first tap */
    int64_t size;               /* in bytes */
    int64_t reach[WINDOW_AXES]; /* its tap's distance from the first tap, in pixels along each axis */
} PatchSpan;

/* Reads a range of columns from consecutive rows of the matrix. */
typedef struct PatchReader {
    const WindowWalk *walk;
    const char *images;
    int64_t pixel_bytes;
    PatchSpan *taps;   /* a span for each tap */
    PatchSpan *merged; /* adjacent spans joined, for a window that touches no padding */
    int tap_count;
    int merged_count;
    int64_t image;
    int64_t position[WINDOW_AXES];
} PatchReader;

/* `size` is the bytes in an element. `spans` is scratch memory for 2 * `columns` spans. */
PatchReader patch_reader(const Im2col *patches, const char *images, int size, int64_t first_row, int64_t first_column,
                         int64_t columns, PatchSpan *spans);

/* Copies the next row, with zeros for the padding. */
void read_patch(PatchReader *reader, char *row);

#endif
