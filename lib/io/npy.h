/* NumPy's formats: one array (.npy), or a zip of named arrays (.npz). `name` names the file in messages. */
#ifndef GTAPE_IO_NPY_H
#define GTAPE_IO_NPY_H

#include "io/sink.h"
#include "tensor/tensor.h"

bool is_npy(Bytes bytes);
bool is_npz(Bytes bytes);

/* An array in the byte order and layout of its file. */
typedef struct NpyArray {
    Tensor stored;
    bool is_swapped, is_fortran; /* whether it is big-endian, and whether it is column-major */
} NpyArray;

/* Returns false for an array of strings, objects, dates or records. */
bool npy_holds_numbers(Arena *arena, Bytes bytes, const char *name);

NpyArray npy_open(Arena *arena, Bytes bytes, const char *name);

/* Returns the elements from `first` on, in C order, as a tensor of the given shape. It may point into the file. */
const Tensor *npy_part(Arena *arena, const NpyArray *array, int64_t first, const Shape *shape);

/* Reads an array of any byte order and layout. The tensor may point into `bytes`. */
const Tensor *npy_read(Arena *arena, Bytes bytes, const char *name);

/* Reads the numeric members of an archive. Any other member is skipped with a warning, or if `others` is not NULL, is
 * added to that as raw bytes. It fails if members are skipped and none is left, or if the member named `needed`, which
 * may be NULL, is not numeric. */
NamedTensors npz_read(Arena *arena, Bytes bytes, const char *name, const char *needed, NamedTensors *others);

/* The two parts of a .npy file to be written. It is little-endian and in C order, and holds bfloat16 as float32. */
typedef struct NpyFile {
    Bytes header;
    Bytes data;
} NpyFile;

NpyFile npy_encode(Arena *arena, const NamedTensor *array);
void npy_write(Arena *arena, Sink *sink, const NamedTensor *array);
void npz_write(Arena *arena, Sink *sink, const NamedTensors *arrays);

#endif
