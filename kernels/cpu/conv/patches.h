/* Images read as a matrix with a row for each position of a sweep, and a column for each tap and channel. Only a
 * few rows of it exist at a time. */
#ifndef GTAPE_KERNELS_CPU_CONV_PATCHES_H
#define GTAPE_KERNELS_CPU_CONV_PATCHES_H

#include "kernels/cpu/conv/window_walk.h"

typedef struct Patches {
    WindowWalk sweep;
    int64_t depth; /* the channels read at each tap: those of one group */
} Patches;

/* Columns that lie side by side in the images. All counts are in bytes. */
typedef struct Piece {
    int64_t source; /* from the window's first tap */
    int64_t size;
    int64_t reach[WINDOW_AXES]; /* how far along each axis its tap is */
} Piece;

/* Reads some columns of consecutive rows. */
typedef struct PatchReader {
    const WindowWalk *sweep;
    const char *images;
    int64_t pixel_bytes;
    Piece *taps;   /* a piece for each tap */
    Piece *merged; /* fewer pieces, for a window that is wholly inside */
    int tap_count;
    int merged_count;
    int64_t image;
    int64_t position[WINDOW_AXES];
} PatchReader;

/* `pieces` has room for twice `columns`. */
PatchReader patch_reader(const Patches *patches, const char *images, int size, int64_t first_row, int64_t first_column,
                         int64_t columns, Piece *pieces);

/* Copies the next row, with zeros for the padding. */
void read_patch(PatchReader *reader, char *row);

#endif
