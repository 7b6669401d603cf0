/* Finds the checkpoint that holds a model's weights. */
#ifndef GTAPE_TENSORFLOW_READ_WEIGHTS_H
#define GTAPE_TENSORFLOW_READ_WEIGHTS_H

#include "tensorflow/read/checkpoint.h"

/* The one that the user names, by its prefix, one of its files or its folder. Fails if there is none. */
Checkpoint *checkpoint_named(Arena *arena, const char *path);

/* The one that shares its prefix with a .meta file, or else that the `checkpoint` file beside a graph names. NULL if
 * there is no trace of either. */
Checkpoint *checkpoint_beside_graph(Arena *arena, const char *path);

/* Where a SavedModel keeps its own. */
const char *saved_model_prefix(Arena *arena, const char *path);

#endif
