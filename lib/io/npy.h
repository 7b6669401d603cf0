/* NumPy's formats: one array (.npy), and a zip of named ones (.npz). `name` is the file's, for messages. */
#ifndef GTAPE_IO_NPY_H
#define GTAPE_IO_NPY_H

#include "io/file.h"
#include "tensor/tensor.h"

bool is_npy(Bytes bytes);
bool is_npz(Bytes bytes);

/* In any byte order and layout. The tensors may point into `bytes`. */
const Tensor *npy_read(Arena *arena, Bytes bytes, const char *name);
NamedTensors npz_read(Arena *arena, Bytes bytes, const char *name);

/* A file's two parts: little-endian, in C order, with bfloat16 as float32. */
typedef struct NpyFile {
    Bytes header;
    Bytes data;
} NpyFile;

NpyFile npy_encode(Arena *arena, const NamedTensor *array);
void npy_write(Arena *arena, Sink *sink, const NamedTensor *array);
void npz_write(Arena *arena, Sink *sink, const NamedTensors *arrays);

#endif
