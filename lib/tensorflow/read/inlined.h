/* The size of a function with its calls inlined, found without inlining them. */
#ifndef GTAPE_TENSORFLOW_READ_INLINED_H
#define GTAPE_TENSORFLOW_READ_INLINED_H

#include "tensorflow/read/model.h"

/* In nodes, up to one more than MAX_INLINED_NODES. It leaves out the functions of loops and branches. */
int64_t inlined_size(const TfModel *model, const Body *function);

#endif
