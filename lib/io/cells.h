/* The text of a table, cut into rows of cells. What the cells mean is for headings.c and table.c to say. */
#ifndef GTAPE_IO_CELLS_H
#define GTAPE_IO_CELLS_H

#include "base/text.h"

typedef struct Row {
    int line;      /* where it starts, from 1 */
    Strings cells; /* without their quotes, and the spaces around them */
} Row;

typedef struct EmptyRow {
    int line;
    bool has_cells; /* it has separators, and is no blank line */
} EmptyRow;

typedef struct Sheet {
    VECTOR(Row) rows; /* neither comments nor empty rows */
    VECTOR(EmptyRow) empty_rows;
    char separator; /* ' ' stands for any run of spaces and tabs */
} Sheet;

/* From UTF-8 or UTF-16, with any line ends. `name` is the file's, for messages. */
Sheet sheet_read(Arena *arena, Bytes bytes, const char *name);

/* Whether the text begins with what a spreadsheet shows for one: #N/A, #DIV/0!, #NAME? and their translations. */
bool is_failed_formula(const char *text);

static inline const char *cell_at(const Row *row, int column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

#endif
