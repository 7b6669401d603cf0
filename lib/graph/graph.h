/* A dataflow graph. Nodes are checked as they are built, and stand in an order in which they can run.
 *
 * A composite op stays in the graph as a composite node: a node that follows the nodes of its decomposition, and whose
 * outputs stand for values inside it. The tape and the writer can take it whole; the planner looks through it. */
#ifndef GTAPE_GRAPH_GRAPH_H
#define GTAPE_GRAPH_GRAPH_H

#include "base/hash_map.h"
#include "base/text.h"
#include "graph/signature.h"

/* A `Value` points to one of these. */
struct Output {
    Node *node;
    const Shape *shape;  /* of a list, the shape of its elements */
    const Tensor *known; /* its value, where that follows from the graph alone */
    Value inner;         /* for a composite node's output, the value that it stands for */
    DType type;
    int id;
    int index;       /* among its node's outputs */
    bool is_watched; /* never folded into a plan, even if it is known */
};

/* A gradient rule that a model or a configuration puts in the place of a node's own. */
typedef struct Rule {
    const char *name;
    void (*apply)(const struct Rule *rule, Graph *g, const Backward *op); /* NULL if the rule was lost */
    void *data;
} Rule;

struct Node {
    const Op *op;
    Graph *graph;
    const char *name; /* NULL unless a user gave one */
    const Origin *origin;
    const Rule *rule;  /* NULL for the op's own */
    struct Flow *flow; /* of a loop or a branch; else NULL */
    Attrs attrs;
    Value *x;
    Value *y;
    int x_count;
    int y_count;
    int id;
    bool is_composite;
};

typedef VECTOR(Value) Values;
typedef VECTOR(Node *) Nodes;

/* The ops that graphs are built from, and the device that folds their constants. */
typedef struct Catalog {
    HashMap by_name;
    VECTOR(const Op *) ops;
    Device *folder;
} Catalog;

/* Of the ops that a user may name. */
Strings public_op_names(Arena *arena, const Catalog *catalog);

/* Which nodes get `known` outputs when all their inputs are known. */
typedef enum {
    FOLD_INDICES, /* small ones that touch no floats, since any float may come to be watched or fed */
    FOLD_SMALL,
    FOLD_ALL,
} Folding;

struct Graph {
    Arena *arena;
    const Catalog *catalog;
    Nodes nodes;
    int value_count;
    Folding folding;
    bool is_wide;   /* every float is float64, also where TensorFlow fixes it at float32 */
    bool is_ieee;   /* turns the zero rule off */
    bool has_holds; /* stopped values can be held fixed from run to run, as checking needs */
    /* A node may read a value of another graph. The value is then captured: a parameter stands for it here. */
    Values captures;
    Values capture_parameters;
    HashMap parameters_by_capture;
    /* What many nodes have alike is kept once. */
    HashMap shapes;
    HashMap usages;
    HashMap scalars;     /* a constant of each type and value */
    bool shares_scalars; /* gradient rules get that very node; a written graph would name it after the wrong rule */
};

Graph *graph_new(Arena *arena, const Catalog *catalog);

/* Adds a node, or fails if it is unsound. It takes the context's origin. */
Node *graph_add(Graph *g, const Op *op, Attrs attrs, const Value *x, int x_count);
Node *graph_add_named(Graph *g, const char *op, Attrs attrs, const Value *x, int x_count);

#define VALUES(...) (Value[]){__VA_ARGS__}, (int)(sizeof((Value[]){__VA_ARGS__}) / sizeof(Value))

/* The first output of a new node. */
#define APPLY_WITH(g, op, attrs, ...) (graph_add_named(g, op, attrs, VALUES(__VA_ARGS__))->y[0])
#define APPLY(g, op, ...) APPLY_WITH(g, op, NO_ATTRS, __VA_ARGS__)

/* The graph borrows the tensor. */
Value graph_constant(Graph *g, const Tensor *tensor);
/* This one copies it. */
Value graph_scalar(Graph *g, const Tensor *scalar);
Value graph_input(Graph *g, DType type, const Shape *shape);

/* The value itself if it belongs to this graph, else what stands for it here. */
Value graph_capture(Graph *g, Value value);

/* For nodes that are not made by graph_add: the steps of making one. */
Node *graph_begin_node(Graph *g, const Op *op, Attrs attrs, const Value *x, int x_count);
Value graph_new_output(Node *n, DType type, const Shape *shape);
void graph_end_node(Node *n);

/* The output of a core node that a value stands for. */
Value value_resolved(Value value);

/* The core node that makes a value, if its op has this name; else NULL. */
const Node *value_made_by(Value value, const char *op);

static inline int rank_of(Value value) {
    return value->shape->rank;
}

#endif
