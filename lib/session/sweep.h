/* A Jacobian or a Hessian has a row for each element of some tensor. A sweep computes all those rows in one graph: the
 * caller builds the row at `position`, and the sweep batches it over every position. */
#ifndef GTAPE_SESSION_SWEEP_H
#define GTAPE_SESSION_SWEEP_H

#include "autodiff/tape.h"
#include "batching/batcher.h"
#include "graph/duplicate.h"

typedef enum {
    MODE_REVERSE, /* A row belongs to an element of the output, and its axes come last in the matrix. */
    MODE_FORWARD, /* A row belongs to an element of the source, and its axes come first. */
} DerivativeMode;

typedef struct Sweep {
    Graph *graph;
    Value position; /* This int64 scalar is an index in C order. */
    Value sizes;    /* This is the shape of the tensor that is swept. */
    Batcher *batcher;
} Sweep;

/* Returns a value that equals `first_row`, is never folded, and so can be given to a batcher as a row. The row's own
 * assertions stay in the graph, and need a value. */
Value row_standing_in(Graph *g, Value first_row);

Sweep sweep_new(Graph *g);

/* This comes once the row has been built. */
void sweep_over(Sweep *sweep, Value sizes);

/* Returns the matrix of which `row` is one row. */
Value sweep_matrix(const Sweep *sweep, Value row, DerivativeMode mode);

/* Returns what a site's count comes to over all the rows. One that they share stays as it is. */
Value sweep_count(const Sweep *sweep, Value count);

/* Tells whether forward mode has fewer rows than the `output_size` of reverse mode, and serves these types. */
bool prefers_forward_mode(const Tape *tape, int64_t output_size);

/* Returns the row that belongs to one element of the only target, for each source. */
Value *reverse_row(const Tape *tape, Value position);

/* Each returns the row that belongs to one element of the only source. */
Value forward_row(const Tape *tape, Value position);
Value hessian_row(const Tape *tape, const Value *upstream, Value position);

/* Returns the same tape with only one of its sources. */
Tape tape_by_source(const Tape *tape, int source);

/* Fills a duplicate with the tape's forward pass, and returns the same tape on that, without singularities. */
Tape tape_duplicated(const Duplicate *d, const Tape *tape);

#endif
