/* Builds the graph that computes a block of rows, and estimates the memory that it takes. */
#ifndef GTAPE_SESSION_BLOCK_GRAPH_H
#define GTAPE_SESSION_BLOCK_GRAPH_H

#include "graph/duplicate.h"
#include "session/block.h"

/* Fills a duplicate with what a computation needs, and returns the same computation on that. */
RowComputation computation_duplicated(const Duplicate *d, const RowComputation *original);

typedef struct BlockGraph {
    Graph *graph;
    Values inputs;
    /* The results come first. If the row has counts, the last output is a vector that has their total for each row. */
    Values outputs;
    int *id_places; /* For each result, this is the output that has its ids if it is a sparse sum, and else 0. */
    bool shares_counts;
    bool loops_over_rows; /* Some nodes had no batching rule. */
} BlockGraph;

/* `rows` may be UNKNOWN. It fails if the rows cannot be batched. */
BlockGraph block_graph_new(Arena *arena, const BlockRequest *request, int64_t rows);

/* The bytes of all the values that a block computes. Fusion keeps many of them out of memory. */
typedef struct BlockFootprint {
    double row_bytes;    /* Each row adds this much. */
    double shared_bytes; /* This much is read or written once for the whole block, as weights are. */
    bool is_complete;    /* No list or value of unknown size is left out. */
} BlockFootprint;

BlockFootprint block_footprint(Arena *arena, const BlockRequest *request);

#endif
