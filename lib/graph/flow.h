/* Loops and branches: nodes that run graphs of their own.
 *
 * A loop's inputs are the values that it carries, then what its functions capture. Its outputs are the carried values,
 * the number of iterations, and then for each further result of its body a list of that result from every iteration.
 * A branch's inputs are its selector, then what its functions capture. Its outputs are the chosen one's results. */
#ifndef GTAPE_GRAPH_FLOW_H
#define GTAPE_GRAPH_FLOW_H

#include "graph/graph.h"

/* The variants of ops with OP_IS_CONTROL. */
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
    Values parameters; /* one for each input of the node; NULL where the function does not read it */
    Values results;
} Function;

enum { LOOP_CONDITION, LOOP_BODY, LOOP_FUNCTIONS };

typedef struct Flow {
    Function *functions;
    int function_count;
    int carried;
    bool checks; /* some node inside it does */
} Flow;

/* A function with no nodes yet, to be used in `outer`. */
Function function_new(const Graph *outer);
Value function_add_parameter(Function *f, DType type, const Shape *shape);
void function_add_result(Function *f, Value result);

/* Both functions have a parameter for each carried value, and the condition has one boolean result. */
Node *flow_add_loop(Graph *g, Function condition, Function body, Values initial);

/* A boolean selector takes the first function when true. An int32 one that is out of range takes the last. */
Node *flow_add_branch(Graph *g, Value selector, const Function *functions, int count);

/* Gives a node one more output that keeps a value of one of its functions: in a loop, as a list over the iterations. */
Value flow_keep(Node *n, int function, Value value);

/* What a branch gives in the place of a value that it does not have. */
Value flow_stand_in(Graph *g, DType type, const Shape *shape);

/* Whether a node must run even if nothing reads it. */
static inline bool node_checks(const Node *n) {
    return n->op->flags & OP_CHECKS || (n->flow && n->flow->checks);
}

static inline bool is_loop(const Node *n) {
    return n->flow && n->op->variant == CONTROL_LOOP;
}

#endif
