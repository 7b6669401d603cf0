/* The outputs of a graph that has no signature. */
#ifndef GTAPE_MODEL_ENDS_H
#define GTAPE_MODEL_ENDS_H

#include "model/model.h"

/* The results of a graph that gtape emitted. Else the nodes that nothing reads, less savers, initializers, summaries,
 * optimizers with their backward passes, and the leftovers of custom gradients. */
Endpoints graph_ends(const Model *model);

#endif
