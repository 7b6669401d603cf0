/* Checkpoints of both of TensorFlow's formats. */
#ifndef GTAPE_FORMAT_CHECKPOINT_H
#define GTAPE_FORMAT_CHECKPOINT_H

#include "base/text.h"
#include "tensor/tensor.h"

typedef struct Checkpoint Checkpoint;

/* NULL if no checkpoint has this prefix. The name of one of its files will do as well. */
Checkpoint *checkpoint_open(Arena *arena, const char *prefix);

/* A tensor, with its checksum verified; one that is stored whole stays in its mapped file. `slice` is "", or a part
 * as TensorFlow spells it: "4 6 0,2:-". Fails if it is not there. */
const Tensor *checkpoint_read(Checkpoint *checkpoint, const char *key, const char *slice);

/* For each object of the model, by its number, the key of its value or NULL. Empty for a checkpoint without objects. */
Strings checkpoint_object_keys(Checkpoint *checkpoint);

#endif
