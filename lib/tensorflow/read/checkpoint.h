/* Checkpoints of both of TensorFlow's formats. */
#ifndef GTAPE_TENSORFLOW_READ_CHECKPOINT_H
#define GTAPE_TENSORFLOW_READ_CHECKPOINT_H

#include "base/text.h"
#include "proto/checkpoint.pb-c.h"
#include "tensor/tensor.h"

typedef struct Checkpoint Checkpoint;

/* The prefix that one of a checkpoint's files has; any other path itself. */
const char *checkpoint_prefix(Arena *arena, const char *path);

/* NULL if no checkpoint has this prefix. Fails if one of its files is missing or cut short. */
Checkpoint *checkpoint_open(Arena *arena, const char *prefix);

bool checkpoint_has(const Checkpoint *checkpoint, const char *key);

/* A tensor, with its checksum verified; one that is stored whole stays in its mapped file. `slice` is "", or a part
 * as TensorFlow spells it: "4 6 0,2:-". Fails if it is not there. */
const Tensor *checkpoint_read(Checkpoint *checkpoint, const char *key, const char *slice);

/* NULL for a checkpoint that keeps its tensors by name alone. */
const Pb__Trackables *checkpoint_objects(Checkpoint *checkpoint);

#endif
