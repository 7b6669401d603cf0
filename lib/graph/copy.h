/* Copies nodes into another graph, on new inputs. Each copy is built anew, so its shapes are inferred again from those
 * inputs, and it is folded if they are known.
 *
 * A copy has the op, the attributes and the origin of its original. It does not take over the name or a custom gradient
 * rule, which belong to one node. Loops and branches own their functions, so only `graph_copy_flow` and clones take
 * them. */
#ifndef GTAPE_GRAPH_COPY_H
#define GTAPE_GRAPH_COPY_H

#include "graph/graph.h"

/* Copies one node. `x` has a value for each of its inputs. */
const Node *graph_copy_node(Graph *into, const Node *original, const Value *x);

/* A clone is an exact copy, for which nothing is inferred or decomposed. It keeps the shapes, the custom rule and the
 * functions of its original, and a check keeps its name. `copies` is indexed by the ids of the original's graph. It has
 * the inputs and what a composite node stands for, and receives the outputs. */
const Node *graph_clone_node(Graph *into, const Node *original, Value *copies);

/* Says how the functions of a loop or a branch are copied. */
typedef struct FlowCopier {
    /* Fills a new function. `copies` is indexed by the ids of `from`. It has the parameters, and receives the rest. */
    void (*copy_nodes)(const void *argument, const Graph *from, Graph *into, Value *copies);
    const void *argument;
    DType (*type_for)(DType original); /* This gives the types of parameters and outputs. NULL keeps them. */
} FlowCopier;

/* Copies a loop or a branch, with functions of its own. `x` has a value for each of its inputs. */
const Node *graph_copy_flow(Graph *into, const Node *original, const Value *x, const FlowCopier *how);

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
