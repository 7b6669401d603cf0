/* NumPy's formats: one array (.npy), and a zip of named ones (.npz). `name` is the file's, for messages. */
#ifndef GTAPE_IO_NPY_H
#define GTAPE_IO_NPY_H

#include "io/sink.h"
#include "tensor/tensor.h"

bool is_npy(Bytes bytes);
bool is_npz(Bytes bytes);

/* An array as its file has it. */
typedef struct NpyArray {
    Tensor stored;
    bool is_swapped, is_fortran;
} NpyArray;

/* False for strings, objects, dates and records. */
bool npy_holds_numbers(Arena *arena, Bytes bytes, const char *name);

NpyArray npy_open(Arena *arena, Bytes bytes, const char *name);

/* The elements from `first` on, in C order, as a tensor of that shape. It may point into the file. */
const Tensor *npy_part(Arena *arena, const NpyArray *array, int64_t first, const Shape *shape);

/* In any byte order and layout. The tensors may point into `bytes`. */
const Tensor *npy_read(Arena *arena, Bytes bytes, const char *name);

/* What holds no numbers is left out with a warning, unless its key is `needed`, which may be NULL, or nothing is left.
 * If `others` is not NULL, it gets the bytes of each such member instead. */
NamedTensors npz_read(Arena *arena, Bytes bytes, const char *name, const char *needed, NamedTensors *others);

/* A file's two parts: little-endian, in C order, with bfloat16 as float32. */
typedef struct NpyFile {
    Bytes header;
    Bytes data;
} NpyFile;

NpyFile npy_encode(Arena *arena, const NamedTensor *array);
void npy_write(Arena *arena, Sink *sink, const NamedTensor *array);
void npz_write(Arena *arena, Sink *sink, const NamedTensors *arrays);

#endif
