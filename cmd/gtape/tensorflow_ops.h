/* The op types that TensorFlow has, whether or not gtape does. */
#ifndef GTAPE_CMD_TENSORFLOW_OPS_H
#define GTAPE_CMD_TENSORFLOW_OPS_H

#include "base/text.h"

Strings tensorflow_op_names(Arena *arena);

#endif
