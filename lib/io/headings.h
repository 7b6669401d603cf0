/* Tells the rows above a table's numbers from its numbers, and its index from its columns. */
#ifndef GTAPE_IO_HEADINGS_H
#define GTAPE_IO_HEADINGS_H

#include "io/cells.h"
#include "tensor/shape.h"

/* The rows of a sheet that hold its numbers. */
typedef struct Grid {
    Arena *arena;
    const char *name;  /* the file's, for messages */
    Shape wanted;      /* by the recipient */
    const Row *header; /* the last row above them; may be NULL */
    const Row *rows;
    int height;
} Grid;

/* Moves past titles and headers. It warns of a row that could have been meant in the other way. */
void skip_headings(Grid *grid);

/* How many of the first `width` columns are an index: those that begin the header without a name. */
int count_index_columns(const Grid *grid, int width);

#endif
