/* Tables of numbers as people and spreadsheets save them: .csv, .tsv and .txt. `name` is the file's, for messages. */
#ifndef GTAPE_IO_TABLE_H
#define GTAPE_IO_TABLE_H

#include "io/sink.h"
#include "io/values.h"

/* A matrix, or the vector or scalar that the recipient's rank asks for. `recipient` may be NULL. Titles, headers and an
 * unnamed index column are skipped. What could be read in two ways is refused, or else gets a warning, with its line.
 */
const Tensor *table_read(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient);

/* One result as CSV, without a header. A vector is a column; otherwise the last axis runs along each row. */
void table_write(Arena *arena, Sink *sink, const NamedTensors *results);

bool has_table_extension(const char *path);

#endif
