/* The batching of one graph: the outermost one, or a function of a loop or a branch. The image of a value is what
 * stands for it in a block: a stack, a list of ragged rows, or what all rows share. Images are built on demand. */
#ifndef GTAPE_BATCHING_SCOPE_H
#define GTAPE_BATCHING_SCOPE_H

#include "batching/one_hot.h"

/* What all scopes of a batcher have in common. */
typedef struct RowBlock {
    Value count;     /* This is the number of rows, as an int32 vector of length 1. */
    int loop_count;  /* So many nodes have gone into loops over the rows. */
    bool is_summing; /* A sum is being built, so loops and branches must offer sums of their outputs. */
} RowBlock;

/* A value that a loop over the rows computes. It becomes an output of that loop when its image is needed. */
typedef struct LoopedValue {
    Node *loop;
    Value in_body;
} LoopedValue;

typedef struct BatchScope {
    RowBlock *block;
    RowSurvey *survey;
    Graph *into;
    /* These are indexed by the ids of the surveyed graph. */
    Values images;
    Values sums;
    VECTOR(LoopedValue) looped;
    VECTOR(OneHot) one_hots;
    VECTOR(bool) is_given; /* The value is a row or a parameter, so its own node does not count. */
} BatchScope;

BatchScope scope_new(RowBlock *block, RowSurvey *survey, Graph *into);

/* Makes room for the values that the surveyed graph has gained. */
void scope_extend(BatchScope *s);

void scope_give(BatchScope *s, Value value, Value image);

Value scope_image(BatchScope *s, Value value);

/* Returns the image as a stack, or as a list of stacks that is `like` another, even if the value is shared. */
Value scope_stack(BatchScope *s, Value value, Variation like);

/* Batches the nodes that must run even if nothing reads them. */
void scope_batch_checks(BatchScope *s);

/* Returns the arguments of a rule for a node, none of whose inputs is ragged. */
BatchedOp scope_batched_op(BatchScope *s, const Node *n);

/* Whether a value is batched as the value inside its composite node. */
bool scope_is_alias(const BatchScope *s, Value value);

/* flow.c batches a loop or a branch that all rows take together, and sets the images of its outputs. */
void batch_flow(BatchScope *s, const Node *n);

/* Whether such a node also gives the sum of this output, if it is batched while a sum is being built. */
bool offers_sum(const BatchScope *s, Value output);

/* row_loop.c puts a node into a loop over the rows, together with the nodes before it that need such a loop too. The
 * first function lists the values that still lack an image, which the second needs. */
Values row_loop_inputs(BatchScope *s, Arena *scratch, const Node *n);
void add_row_loop(BatchScope *s, const Node *n);
Value looped_image(BatchScope *s, Value value);

/* sums.c returns the sum of a tensor over the rows. That of 16-bit floats is float32. */
Value scope_sum(BatchScope *s, Value value);

#endif
