/* Rules that take the place of a node's own. They see complex gradients as TensorFlow has them. */
#ifndef GTAPE_AUTODIFF_RULES_H
#define GTAPE_AUTODIFF_RULES_H

#include "autodiff/tape.h"

/* The rule of another op, with that op's attributes at their defaults unless the node has them too. */
const Rule *rule_of_op(Arena *arena, const Op *op);

/* For the walk. */
void apply_custom_rule(Graph *g, const Backward *op, const TapeOptions *options);

#endif
