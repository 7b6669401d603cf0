/* Tables of numbers as people and spreadsheets save them: .csv, .tsv and .txt. `name` names the file in messages. */
#ifndef GTAPE_IO_TABLE_H
#define GTAPE_IO_TABLE_H

#include "io/paged.h"
#include "io/row_stream.h"
#include "io/sink.h"
#include "io/values.h"

/* Returns a matrix, or a vector or scalar if the recipient has that rank. `recipient` may be NULL. Titles, headers and
 * an unnamed index column are skipped. Anything ambiguous is refused or gets a warning, with its line number. */
const Tensor *table_read(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient);

/* Reads the same as a matrix, a row at a time. */
RowStream *table_rows(Arena *arena, PagedBytes file, const char *name, const Recipient *recipient);

/* Writes a single result as CSV without a header. A vector is a column; otherwise the last axis runs along each row. */
void table_write(Arena *arena, Sink *sink, const NamedTensors *results);

bool has_table_extension(const char *path);

#endif
