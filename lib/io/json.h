/* Tensors as nested JSON lists. A number that is not finite is "nan", "inf" or "-inf", and a complex number is
 * {"re": ..., "im": ...}. */
#ifndef GTAPE_IO_JSON_H
#define GTAPE_IO_JSON_H

#include "io/paged.h"
#include "io/row_stream.h"
#include "io/sink.h"
#include "tensor/tensor.h"

/* Reads one value, whose name is then NULL, or an object of named values. Each gets the first of bool, int64, uint64,
 * float64 and complex128 that holds it. Numbers may also be written as in C or Python: .5, +1, NaN, True. */
NamedTensors json_read(Arena *arena, Bytes text, const char *source);

/* Reads a list a row at a time: the whole text, the only member of an object, or else its member `key`. Returns NULL if
 * there is no such list with rows, or if the text has a fault, which `json_read` then finds. */
RowStream *json_rows(Arena *arena, PagedBytes file, const char *source, const char *key);

void json_write(Arena *arena, Sink *sink, const NamedTensors *tensors);
void json_write_string(Sink *sink, const char *text);

#endif
