/* Copies nodes into another graph, on new inputs. Each copy is built anew, so its shapes are inferred again from those
 * inputs, and it is folded if they are known.
 *
 * A copy has the op, the attributes and the origin of its original. It does not take over the name or a custom gradient
 * rule, which belong to one node. Loops and branches own their functions, and are refused. */
#ifndef GTAPE_GRAPH_COPY_H
#define GTAPE_GRAPH_COPY_H

#include "graph/graph.h"

/* Copies one node. `x` has a value for each of its inputs. */
const Node *graph_copy_node(Graph *into, const Node *original, const Value *x);

typedef struct GraphCopier {
    Graph *into;
    Arena *scratch;
    /* For each value of the source graph, by id, the value that stands for it in `into`, or NULL. The caller allocates
     * the array, and may set any entry to substitute a value of its own. */
    Value *copies;
    /* Turns on common subexpression elimination (CSE): equal nodes on equal inputs share one copy, unless random. */
    bool merges_equal_nodes;

    /* The remaining fields are the copier's own, and start as zeros. */
    HashMap by_op_and_inputs;
    Text key;
    Values inputs;
} GraphCopier;

/* Copies a node whose inputs all have entries in `copies`, and sets the entries of its outputs. */
const Node *copier_copy_node(GraphCopier *c, const Node *original);

/* Returns the copy of a value, after copying every node that it depends on and that has no copy yet. */
Value copier_copy_value(GraphCopier *c, Value original);

#endif
