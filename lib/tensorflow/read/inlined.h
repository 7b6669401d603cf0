/* Counts the nodes that a function would have with its calls inlined, without inlining them. */
#ifndef GTAPE_TENSORFLOW_READ_INLINED_H
#define GTAPE_TENSORFLOW_READ_INLINED_H

#include "tensorflow/read/model.h"

/* The result is at most MAX_INLINED_NODES + 1. The functions of loops and branches are not counted. */
int64_t inlined_size(const TfModel *model, const Body *function);

#endif
