/* Finds the data of a table: it skips the titles and headers above it, and the index columns to its left. */
#ifndef GTAPE_IO_HEADINGS_H
#define GTAPE_IO_HEADINGS_H

#include "io/cells.h"
#include "tensor/shape.h"

/* The rows of a sheet that hold its numbers. */
typedef struct TableGrid {
    Arena *arena;
    const char *name;       /* of the file, for messages */
    Shape wanted;           /* the shape of the tensor that the table is meant for */
    const SheetRow *header; /* the last row above the data, or NULL */
    const SheetRow *rows;
    int height;
} TableGrid;

/* Moves `rows` past titles and headers. It warns about a row that could be either a header or data. */
void skip_headings(TableGrid *grid);

/* Returns how many of the first `width` columns are an index, which is what unnamed leading columns are taken for. */
int count_index_columns(const TableGrid *grid, int width);

#endif
