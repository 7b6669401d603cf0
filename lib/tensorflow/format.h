/* TensorFlow's models, behind the interface of lib/model. */
#ifndef GTAPE_TENSORFLOW_FORMAT_H
#define GTAPE_TENSORFLOW_FORMAT_H

#include "model/model.h"

/* Reads a GraphDef, a MetaGraph or a SavedModel, in binary or text. If the file is something else, the message says
 * what it looks like. */
const Model *tensorflow_read(Arena *arena, const Catalog *catalog, const ModelFile *file, const ModelChoice *choice);

#endif
