/* The op types that TensorFlow has, whether or not gtape has them. */
#ifndef GTAPE_TENSORFLOW_OP_NAMES_H
#define GTAPE_TENSORFLOW_OP_NAMES_H

#include "base/text.h"

Strings tensorflow_op_names(Arena *arena);

#endif
