/* An array in a text file, which is read a row at a time. The whole file has been checked by then. */
#ifndef GTAPE_IO_ROW_STREAM_H
#define GTAPE_IO_ROW_STREAM_H

#include "tensor/tensor.h"

typedef struct RowStream {
    DType type;
    Shape shape;
    /* Fills `into`, which has the array's type and the elements of one row. An earlier row than the last one that was
     * read starts the file again. */
    void (*read)(struct RowStream *stream, int64_t row, Tensor *into);
} RowStream;

#endif
