/* Builds a loop or a branch, from either TensorFlow 1's or TensorFlow 2's control flow. A model variable that is
 * assigned inside becomes one more value that the loop carries or the branch returns. */
#ifndef GTAPE_TENSORFLOW_IMPORT_FLOW_H
#define GTAPE_TENSORFLOW_IMPORT_FLOW_H

#include "tensorflow/import/importer.h"

/* The node that a loop or a branch comes from, and how to build its functions. */
typedef struct FlowSource {
    const NodeImport *node_import;
    /* Builds one of the functions into `target`, and returns its results. `values` are the loop variables, and a branch
     * has none. */
    Bindings (*build)(const struct FlowSource *source, int function, BuildTarget *target, const Bindings *values);
    const void *data;
} FlowSource;

/* Builds a loop, and returns its final values. `is_invariant` marks those that the body returns unchanged. */
Bindings import_loop(const FlowSource *source, const Bindings *initial, const bool *is_invariant);

/* Builds a branch, and returns its results. `selector` is as in flow_add_branch. If it is known, only the chosen
 * function is built, inline. */
Bindings import_branch(const FlowSource *source, Value selector, int branch_count);

/* Returns the function that a selector picks, or UNKNOWN if the selector is not known yet. */
int branch_taken(Value selector, int branch_count);

/* Converts a tensor to a boolean as If and While do: a scalar is true unless it is zero, and any other tensor unless it
 * is empty. */
Value truth_of(Graph *g, Value x);

#endif
