/* Idioms are small expressions that are smooth, although their ops have a kink or a pole, or lose range. Each is
 * differentiated whole, so that the trouble never enters the backward graph. */
#ifndef GTAPE_AUTODIFF_IDIOMS_H
#define GTAPE_AUTODIFF_IDIOMS_H

#include "graph/pattern.h"

enum { IDIOM_OPERANDS = 3 };

/* The gradients that an idiom passes to its operands, which may lie several nodes back. */
typedef struct IdiomGradients {
    Value x[IDIOM_OPERANDS];
    Value dx[IDIOM_OPERANDS];
    int count; /* This is 0 if the node ends no idiom. */
} IdiomGradients;

/* Differentiates the idiom that ends in a node, if there is one. It passes through no value that is marked opaque. */
IdiomGradients idiom_gradients(Graph *g, const Node *n, Value dy, Opacity opacity);

#endif
