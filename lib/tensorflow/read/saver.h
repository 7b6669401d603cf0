/* Reads from a saver's graph which tensor of a checkpoint each variable takes. */
#ifndef GTAPE_TENSORFLOW_READ_SAVER_H
#define GTAPE_TENSORFLOW_READ_SAVER_H

#include "tensorflow/read/model.h"

/* Follows the saver that the file names. Where it names none, the checkpoint chooses among those in the graph. */
void read_saver(const TfModel *model);

/* Whether a node is a saver's file name, or lies in a saver's usual scope. */
bool belongs_to_saver(const TfModel *model, const Pb__Node *node);

#endif
