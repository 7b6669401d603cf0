/* Finds the checkpoint that holds a model's weights. */
#ifndef GTAPE_TENSORFLOW_READ_WEIGHTS_H
#define GTAPE_TENSORFLOW_READ_WEIGHTS_H

#include "tensorflow/read/checkpoint.h"

/* Opens the checkpoint that the user names by its prefix, one of its files or its folder. Fails if there is none. */
Checkpoint *checkpoint_named(Arena *arena, const char *path);

/* Opens the checkpoint that shares its prefix with a .meta file, or else the one that the `checkpoint` file beside the
 * graph names. Returns NULL if there is no sign of either. */
Checkpoint *checkpoint_beside_graph(Arena *arena, const char *path);

/* Returns the prefix of a SavedModel's own checkpoint. */
const char *saved_model_prefix(Arena *arena, const char *path);

#endif
