/* TensorFlow 2's object graphs: the SavedModel's and the checkpoint's. */
#ifndef GTAPE_TENSORFLOW_READ_OBJECTS_H
#define GTAPE_TENSORFLOW_READ_OBJECTS_H

#include "tensorflow/read/model.h"

/* Gives each variable the name, the key and the trainability of its object. It comes after read_saver. */
void read_objects(const TfModel *model);

#endif
