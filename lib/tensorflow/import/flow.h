/* Builds a loop or a branch from either encoding. Variables that are assigned inside travel through it. */
#ifndef GTAPE_TENSORFLOW_IMPORT_FLOW_H
#define GTAPE_TENSORFLOW_IMPORT_FLOW_H

#include "tensorflow/import/importer.h"

typedef struct FlowSource {
    const NodeImport *draft;
    /* Builds one of the functions into `target`, and returns its results. A branch has no `values`. */
    Bindings (*build)(const struct FlowSource *source, int function, BuildTarget *target, const Bindings *values);
    const void *data;
} FlowSource;

/* A value that the body hands back unchanged is `is_invariant`. */
Bindings import_loop(const FlowSource *source, const Bindings *initial, const bool *is_invariant);

/* `selector` is as flow_add_branch takes it. */
Bindings import_branch(const FlowSource *source, Value selector, int branch_count);

/* The function that a selector picks, or UNKNOWN until it is computed. */
int branch_taken(Value selector, int branch_count);

/* TensorFlow's truth of any tensor: a scalar that is not zero, or else one that is not empty. */
Value truth_of(Graph *g, Value x);

#endif
