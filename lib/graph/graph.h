/* The dataflow graph, which is gtape's intermediate representation, and its builder. Each node is checked as it is
 * added, and the nodes are stored in topological order.
 *
 * A composite op is defined by a decomposition into other ops. The nodes of the decomposition are added first, and then
 * a composite node whose outputs are aliases of values among them. The differentiator and the graph writer can treat
 * the composite node as one op, while the planner sees only its decomposition. */
#ifndef GTAPE_GRAPH_GRAPH_H
#define GTAPE_GRAPH_GRAPH_H

#include "base/hash_map.h"
#include "base/text.h"
#include "graph/signature.h"

/* One output of a node. A `Value` points to one of these. */
struct Output {
    Node *node;
    const Shape *shape;  /* For a list, this is the shape of its elements. */
    const Tensor *known; /* This is the value if it is a constant or was folded, and else NULL. */
    Value inner;         /* An output of a composite node is an alias of this value. */
    DType type;
    int id;
    int index;       /* This is its position among the outputs of its node. */
    bool is_watched; /* A gradient is taken by it, so a plan must not fold it even if it is known. */
};

/* A custom gradient rule (a custom VJP), which a model or a configuration puts in place of the op's own rule. */
typedef struct Rule {
    const char *name;
    /* `apply` is NULL if the rule is lost: the model names a rule, but its code was not saved. */
    void (*apply)(const struct Rule *rule, Graph *g, const Backward *op);
    void *data;
} Rule;

struct Node {
    const Op *op;
    Graph *graph;
    const char *name; /* This is NULL unless a user named the node. */
    const Origin *origin;
    const Rule *rule;  /* This is NULL if the op's own gradient rule applies. */
    struct Flow *flow; /* This is NULL unless the node is a loop or a branch. */
    Attrs attrs;
    /* `x` holds the inputs, and `y` the outputs. */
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

/* Returns the names of all ops that are not internal. */
Strings public_op_names(Arena *arena, const Catalog *catalog);

/* How far constant folding goes: which nodes get `known` outputs when all their inputs are known. */
typedef enum {
    FOLD_INDICES, /* Small tensors fold, but no floats, since a user may later watch or feed any float. */
    FOLD_SMALL,
    FOLD_ALL,
} Folding;

struct Graph {
    Arena *arena;
    const Catalog *catalog;
    Nodes nodes;
    int value_count;
    Folding folding;
    bool is_wide;       /* Every float is float64, even where TensorFlow fixes the type at float32. */
    bool mimics_narrow; /* It was widened to judge a gradient that was computed in narrower floats. */
    bool is_ieee;       /* The zero rule is off, so a zero gradient times an infinity gives NaN. */
    bool has_holds;     /* The outputs of StopGradient can be frozen between runs, for finite differences. */
    /* A node may read a value of another graph, as a closure does. That value is captured, and a parameter stands for
     * it in this graph. */
    Values captures;
    Values capture_parameters;
    HashMap parameters_by_capture;
    /* These tables intern what many nodes have in common. */
    HashMap shapes;
    HashMap usages;
    struct OpAnswer *op_answers;
    HashMap scalars;         /* This holds the first constant of each type and value. */
    HashMap exact_numbers;   /* By the tensor of such a constant, this has the number that was rounded to it. */
    struct Merging *merging; /* Unless it is NULL, equal nodes are merged as they are added (merging.h). */
    /* Gradient rules share one node for each scalar. This is off for a graph that will be written, where the shared
     * node would be named after the wrong rule. */
    bool shares_scalars;
};

Graph *graph_new(Arena *arena, const Catalog *catalog);

/* Adds a node, or fails if its inputs or attributes do not fit the op. The node takes the context's current origin. */
Node *graph_add(Graph *g, const Op *op, Attrs attrs, const Value *x, int x_count);
Node *graph_add_named(Graph *g, const char *op, Attrs attrs, const Value *x, int x_count);

#define VALUES(...) (Value[]){__VA_ARGS__}, (int)(sizeof((Value[]){__VA_ARGS__}) / sizeof(Value))

/* These add a node, and return its first output. */
#define APPLY_WITH(g, op, attrs, ...) (graph_add_named(g, op, attrs, VALUES(__VA_ARGS__))->y[0])
#define APPLY(g, op, ...) APPLY_WITH(g, op, NO_ATTRS, __VA_ARGS__)

/* Adds a constant. The graph borrows the tensor, which must outlive it. */
Value graph_constant(Graph *g, const Tensor *tensor);
/* Adds a scalar constant, and copies the tensor. */
Value graph_scalar(Graph *g, const Tensor *scalar);
/* A formula's constant, such as 2 / sqrt(pi), is rounded to its type. These keep and return the number itself, for a
 * widened copy of the graph. The result is NULL for any other value. */
void graph_keep_exact_number(Value scalar, double number);
const double *graph_exact_number(Value value);
Value graph_input(Graph *g, DType type, const Shape *shape);

/* Returns the value itself if it belongs to this graph. Otherwise captures it, and returns what stands for it here. */
Value graph_capture(Graph *g, Value value);

/* These build a node by hand, without checks. Loops and branches need that, since no signature describes their
 * outputs. */
Node *graph_begin_node(Graph *g, const Op *op, Attrs attrs, const Value *x, int x_count);
Value graph_new_output(Node *n, DType type, const Shape *shape);
void graph_end_node(Node *n);

/* Follows the aliases of composite nodes, and returns the output of a core node. */
Value value_resolved(Value value);

/* Returns the core node that computes a value if its op has this name, and else NULL. */
const Node *value_made_by(Value value, const char *op);

static inline bool is_backward(const Node *n) {
    return n->origin && n->origin->pass == PASS_BACKWARD;
}

static inline int rank_of(Value value) {
    return value->shape->rank;
}

#endif
