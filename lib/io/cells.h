/* Splits the text of a table into rows of cells, one row at a time. headings.c and table.c decide what the cells
 * mean. */
#ifndef GTAPE_IO_CELLS_H
#define GTAPE_IO_CELLS_H

#include "io/paged.h"

typedef struct SheetRow {
    int64_t line;        /* the line that it starts on, counted from 1 */
    Strings cells;       /* without their quotes, and the spaces around them; an empty row has none */
    bool has_separators; /* false if an empty row is a blank line */
} SheetRow;

typedef struct Sheet {
    PagedBytes text;
    const char *name;
    char separator;    /* ' ' stands for any run of spaces and tabs */
    int64_t height;    /* the number of rows, but for comments and empty rows */
    int64_t last_line; /* where the last of those starts */
    int last_width;    /* its `filled_width` */
    bool has_empty_rows;
} Sheet;

/* Looks over UTF-8 with any line endings, and refuses what cannot be split. `name` names the file in messages. */
const Sheet *sheet_open(Arena *arena, PagedBytes text, const char *name);

/* A place in a sheet. The row that it gives lasts until it moves. */
typedef struct SheetCursor SheetCursor;

SheetCursor *sheet_cursor(Arena *arena, const Sheet *sheet);

/* Returns the next row, which may be empty, or NULL at the end. */
const SheetRow *sheet_next(SheetCursor *cursor);

/* Returns a row by its number below the sheet's height. Moving back starts again from the top. */
const SheetRow *sheet_row(SheetCursor *cursor, int64_t index);

/* Returns the number of cells in a row, not counting the empty ones at its end. */
int filled_width(const SheetRow *row);

/* Returns whether the text begins with a spreadsheet's error value: #N/A, #DIV/0!, #NAME? or a translation of one. */
bool is_spreadsheet_error(const char *text);

static inline const char *cell_at(const SheetRow *row, int column) {
    return column < row->cells.count ? row->cells.items[column] : "";
}

#endif
