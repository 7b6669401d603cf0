/* Chooses the default outputs of a graph that has no signature. */
#ifndef GTAPE_TENSORFLOW_READ_ENDS_H
#define GTAPE_TENSORFLOW_READ_ENDS_H

#include "tensorflow/read/model.h"

/* For a graph that gtape emitted, returns its results. For any other, returns the nodes that nothing reads, apart from
 * savers, initializers, summaries, optimizers with their backward passes, and the leftovers of custom gradients. */
Endpoints graph_ends(const TfModel *model);

#endif
