/* Control flow: loops and branches are nodes that run functions, which are graphs of their own.
 *
 * A loop's inputs are its carried values, followed by the values that its functions capture. Its outputs are the final
 * carried values, then the number of iterations, and then one list for each further result of its body, which holds
 * that result from every iteration (like the stacked outputs of JAX's scan).
 *
 * A branch's inputs are its selector, followed by the values that its functions capture. Its outputs are the results of
 * the function that the selector chose. */
#ifndef GTAPE_GRAPH_FLOW_H
#define GTAPE_GRAPH_FLOW_H

#include "graph/graph.h"

/* The `variant` of an op with OP_IS_CONTROL, which tells the runtime what to do. */
typedef enum {
    CONTROL_LOOP,
    CONTROL_BRANCH,
    CONTROL_HOLD,
    LIST_EMPTY,
    LIST_RESERVE,
    LIST_LENGTH,
    LIST_GET,
    LIST_SET,
    LIST_PUSH,
    LIST_POP,
    LIST_RESIZE,
    LIST_FROM_TENSOR,
    LIST_STACK,
    LIST_GATHER,
    LIST_SCATTER,
    LIST_CONCAT,
    LIST_SPLIT,
    LIST_ZEROS,
    LIST_SUM,
    CONTROL_COUNT
} Control;

typedef struct Function {
    Graph *graph;
    Values parameters; /* There is one for each input of the node, or NULL if the function does not read it. */
    Values results;
} Function;

enum { LOOP_CONDITION, LOOP_BODY, LOOP_FUNCTIONS };

typedef struct Flow {
    Function *functions;
    int function_count;
    /* In a loop, this many of the first inputs, results and outputs are carried from one iteration to the next. */
    int carried;
    bool checks; /* Some node inside a function can fail at run time, so this node must run even if nothing reads it. */
} Flow;

/* Makes an empty function for a node of `outer`, with the same settings as that graph. */
Function function_new(const Graph *outer);
Value function_add_parameter(Function *f, DType type, const Shape *shape);
void function_add_result(Function *f, Value result);

/* Adds a while loop. Both functions have a parameter for each carried value, and the condition has one boolean
 * result. */
Node *flow_add_loop(Graph *g, Function condition, Function body, Values initial);

/* Adds a conditional. A boolean selector chooses the first function when true, and the second when false. An int32
 * selector is an index, and chooses the last function if it is out of range. */
Node *flow_add_branch(Graph *g, Value selector, const Function *functions, int count);

/* Exposes a value inside one of a node's functions as an output of the node, which is how a residual reaches the
 * backward pass. In a loop, the output is a list of that value from every iteration. */
Value flow_keep(Node *n, int function, Value value);

/* Returns a dummy value. All functions of a branch must have the same results, even those that do not compute one of
 * them. */
Value flow_stand_in(Graph *g, DType type, const Shape *shape);

/* Whether a node must run even if nothing reads it. */
static inline bool node_checks(const Node *n) {
    return n->op->flags & OP_CHECKS || (n->flow && n->flow->checks);
}

static inline bool is_loop(const Node *n) {
    return n->flow && n->op->variant == CONTROL_LOOP;
}

#endif
