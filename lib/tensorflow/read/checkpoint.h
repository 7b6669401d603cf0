/* Reads checkpoints in both of TensorFlow's formats. */
#ifndef GTAPE_TENSORFLOW_READ_CHECKPOINT_H
#define GTAPE_TENSORFLOW_READ_CHECKPOINT_H

#include "base/text.h"
#include "proto/checkpoint.pb-c.h"
#include "tensor/tensor.h"

typedef struct Checkpoint Checkpoint;

/* Returns the prefix of one of a checkpoint's files, as "model" for "model.index". Any other path is returned as it
 * is. */
const char *checkpoint_prefix(Arena *arena, const char *path);

/* Returns NULL if no checkpoint has this prefix. Fails if one of its files is missing or truncated. */
Checkpoint *checkpoint_open(Arena *arena, const char *prefix);

bool checkpoint_has(const Checkpoint *checkpoint, const char *key);

/* Reads a tensor and verifies its checksum, or fails if it is not there. One that is stored whole is not copied out of
 * its file. `slice` is "" for the whole tensor, or a part in TensorFlow's notation, such as "4 6 0,2:-". */
const Tensor *checkpoint_read(Checkpoint *checkpoint, const char *key, const char *slice);

/* Returns the checkpoint's object graph, or NULL if it keeps its tensors only by name. */
const Pb__Trackables *checkpoint_objects(Checkpoint *checkpoint);

#endif
