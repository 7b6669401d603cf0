/* Tensors for people to read. */
#ifndef GTAPE_IO_DISPLAY_H
#define GTAPE_IO_DISPLAY_H

#include "io/sink.h"
#include "tensor/tensor.h"

/* Each tensor's name, type and shape, then its elements. A large one shows its range, its norm and its corners. */
void display_tensors(Arena *arena, Sink *sink, const NamedTensors *tensors);

/* Whether the tensor is too large to be shown whole. */
bool display_abridges(const Tensor *tensor);

#endif
