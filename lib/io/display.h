/* Prints tensors for people to read. */
#ifndef GTAPE_IO_DISPLAY_H
#define GTAPE_IO_DISPLAY_H

#include "io/sink.h"
#include "tensor/tensor.h"

/* Prints each tensor's name, type and shape, then its elements. A large one shows only its range, norm and corners. */
void display_tensors(Arena *arena, Sink *sink, const NamedTensors *tensors);

/* Returns whether the tensor is too large to be shown in full. */
bool display_abridges(const Tensor *tensor);

#endif
