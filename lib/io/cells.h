/* Splits the text of a table into rows of cells. headings.c and table.c decide what the cells mean. */
#ifndef GTAPE_IO_CELLS_H
#define GTAPE_IO_CELLS_H

#include "base/text.h"

typedef struct SheetRow {
    int line;      /* the line that it starts on, counted from 1 */
    Strings cells; /* without their quotes, and the spaces around them */
} SheetRow;

typedef struct EmptyRow {
    int line;
    bool has_cells; /* true if it has separators, false for a blank line */
} EmptyRow;

typedef struct Sheet {
    VECTOR(SheetRow) rows; /* all but comments and empty rows */
    VECTOR(EmptyRow) empty_rows;
    char separator; /* ' ' stands for any run of spaces and tabs */
} Sheet;

/* Reads UTF-8 or UTF-16, with any line endings. `name` names the file in messages. */
Sheet sheet_read(Arena *arena, Bytes bytes, const char *name);

/* Returns whether the text begins with a spreadsheet's error value: #N/A, #DIV/0!, #NAME? or a translation of one. */
bool is_spreadsheet_error(const char *text);

static inline const char *cell_at(const SheetRow *row, int column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

#endif
