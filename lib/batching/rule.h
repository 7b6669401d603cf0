/* A batching rule builds one core node for a block of rows. A stack is a tensor with the rows on its first axis. */
#ifndef GTAPE_BATCHING_RULE_H
#define GTAPE_BATCHING_RULE_H

#include "batching/variation.h"
#include "ops/formula.h"

/* The arguments of a rule. */
typedef struct BatchedOp {
    const Node *node;    /* It may belong to another graph, so a rule reads only its attributes and shapes. */
    Value *x;            /* An input is a stack if it differs between rows, and else what all rows share. */
    const bool *differs; /* At least one is set. */
    Value count;         /* This is the number of rows, as an int32 vector of length 1. */
    Variation variation; /* This is that of the first output. */
    Value *y;
} BatchedOp;

typedef struct BatchRule {
    const char *ops;                                     /* This is a list such as "Sum|Prod". */
    void (*batch)(Graph *g, const BatchedOp *op);        /* This is NULL if only the sum has a rule. */
    bool (*applies)(const Node *n, const bool *differs); /* NULL stands for always. */
    /* Returns the sum of the output over the rows without stacking it, or NULL if it cannot. */
    Value (*sum)(Graph *g, const BatchedOp *op);
    bool gives_shared;
} BatchRule;

/* Each table ends in {0}. */
extern const BatchRule array_batch_rules[], query_batch_rules[], matrix_batch_rules[], window_batch_rules[],
    lookup_batch_rules[], list_batch_rules[];
extern const BatchRule elementwise_batch_rule;

/* Only these are tried if an input differs whose value planning needs. */
extern const BatchRule subscript_batch_rules[];

/* Returns NULL if the node must go row by row. */
const BatchRule *batch_rule_for(const Node *n, const bool *differs);

bool has_known_ranks(const Node *n, const bool *differs);

/* Applies the node's op to other inputs, or to the same ones but for the input at one position. */
void apply_to(Graph *g, const BatchedOp *op, const Value *x, int count);
void apply_changed(Graph *g, const BatchedOp *op, int input, Value changed);

/* Returns the stack of `count` rows that all equal the tensor `x`. */
Value repeated_rows(Graph *g, Value x, Value count);

/* Returns an input as a stack, even if it is shared. */
Value stack_of(Graph *g, const BatchedOp *op, int input);

/* Returns the sizes of a stack whose rows have these sizes, in their type. */
Value sizes_of_stack(Graph *g, Value count, Value sizes);

/* Returns the rank of a stack's rows, as a scalar. */
Value rank_of_rows(Graph *g, Value stack);

/* Puts axes of size 1 behind the first, so that the rows have the rank `rank`, which is a scalar. */
Value with_row_rank(Graph *g, Value stack, Value rank);

/* These need a known rank. `axes_merged` makes one axis of `axis` and the next. `axis_divided` splits `axis` into one
 * for `count` rows and one of `rest` elements. */
Value axis_moved(Graph *g, Value x, int from, int to);
Value axes_merged(Graph *g, Value x, int axis);
Value axis_divided(Graph *g, Value x, int axis, Value count, Value rest);

/* The tables of `count` rows, each of `length` entries, make one long table. The first function returns a stack of ids
 * for that. A negative id stays as it is. One that is too large stays out of range, and never reaches the next row. */
Value ids_in_long_table(Graph *g, Value stack, Value count, Value length);
Value long_table_length(Graph *g, Value count, Value length);

/* Returns what is known of the shape of a stack whose rows have the shape `row`. */
Shape stack_shape(Arena *arena, Value count, const Shape *row);

#endif
