/* The nodes that a tape's gradients pass through, and tapes over parts of them. */
#ifndef GTAPE_CHECK_PATH_H
#define GTAPE_CHECK_PATH_H

#include "autodiff/tape.h"

/* The arrays are indexed by a value's id. */
typedef struct Path {
    Tape tape;
    Nodes nodes; /* They stand in the graph's order. */
    const bool *is_on_path;
    const bool *is_target;
    int value_count;
} Path;

Path path_of(Arena *arena, const Tape *tape);

/* For each of the path's nodes, whether it varies with one of the sources. */
const bool *path_varying(Arena *arena, const Path *path, int source);

/* A tape from what the nodes [first, end) of the path read to what is read of them. Lists cannot be moved or weighted,
 * so it reaches on to the tensors that they are made from and into. */
Tape tape_over_segment(Arena *arena, const Path *path, int first, int end);

/* The same for one node, which may be the IdentityN of a custom gradient, and then stands for a whole function. */
Tape tape_over_node(Arena *arena, const Path *path, int position);

#endif
