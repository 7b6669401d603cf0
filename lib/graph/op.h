/* The record that defines an op. lib/ops fills in one for each. */
#ifndef GTAPE_GRAPH_OP_H
#define GTAPE_GRAPH_OP_H

#include "step/lowering.h"

typedef struct Graph Graph;
typedef struct Node Node;
typedef struct Output *Value;

/* One node on the walk back. A rule reads `x`, `y` and `dy`, and sets each `dx` that is not zero. */
typedef struct Backward {
    const Node *node;
    const Value *x;
    const Value *y;
    const Value *dy;    /* NULL where an output has no gradient, but never all of them */
    Value *dx;          /* for a list, its gradient so far (or NULL), which the rule replaces */
    const bool *varies; /* for each input: whether its gradient is wanted */
} Backward;

typedef enum {
    OP_CONSTANT = 1 << 0,    /* no gradient passes through it */
    OP_CHECKS = 1 << 1,      /* runs even if nothing reads it, since it can fail */
    OP_IS_INPUT = 1 << 2,    /* its value comes from outside the graph */
    OP_INTERNAL = 1 << 3,    /* not TensorFlow's: no model may use it */
    OP_IS_RANDOM = 1 << 4,   /* never folded, and never merged with its like */
    OP_IS_CONTROL = 1 << 5,  /* a loop, a branch or a list op: it runs between plans, and its variant is a Control */
    OP_HAS_PATTERN = 1 << 6, /* `legalize` always gives plain stock ops, and goes by the type of the result alone */
    OP_IS_NARROW = 1 << 7,   /* TensorFlow's CPU lacks it for float64, though its signature names no float32 */
    OP_IS_ABSENT = 1 << 8,   /* TensorFlow's CPU lacks it for every type, or it is retired */
} OpFlags;

/* A core op has `infer`, and `lower` or `evaluate`. A composite op has `decompose`. An op with both is core in the
 * forms for which `decompose` sets no output. */
typedef struct Op {
    const char *name;

    /* The inputs, as "T #Tidx!". A word is a type, or the attribute that holds one. Marks: `#` any integer, which the
     * op gets as int32 or int64; `*` any number of them (the attribute N); `!` planning needs the value; `?` each may
     * have its own type. */
    const char *takes;
    /* The outputs, as "z", "z:bool", "y:DstT" or "output*num_split". Without a type, that of `types`. */
    const char *gives;
    /* The attributes, as "padding keep_dims=false Tidx=int32 dilations=[1,1,1,1] data_format='NHWC'". Those that
     * `takes` names need be listed only for their defaults. */
    const char *attrs;
    /* What the first type attribute without a `#` may be. */
    TypeSet types;
    OpFlags flags;

    void (*decompose)(Graph *g, const Node *n, Value *y);
    /* Checks the inputs as far as they are known, and sets the outputs' shapes. */
    void (*infer)(Graph *g, const Node *n, Shape *y);
    /* An output that follows from shapes and constants, or NULL if they are not known yet. */
    const Tensor *(*evaluate)(Graph *g, const Node *n, int output);
    void (*lower)(Lowering *l, const Node *n, const View *x, View *y);
    /* Linear in `dy`. A composite op without a rule is differentiated through its decomposition. */
    void (*gradient)(Graph *g, const Backward *op);
    /* The sum of several of this op's outputs, where one node can make that more cheaply than adding them. */
    Value (*merge)(Graph *g, const Value *parts, int count);
    /* For the tuned plan: something cheaper with the same value, or NULL. All shapes are known. */
    Value (*simplify)(Graph *g, const Node *n);
    /* For emitted graphs: the same value in ops that TensorFlow's CPU runs, or NULL if it runs this node. */
    Value (*legalize)(Graph *g, const Node *n);

    /* For an internal op that is a stock one on other types: the name that is written. */
    const char *stock_name;

    /* Tells apart the ops that share the functions above. */
    int variant;
} Op;

#endif
