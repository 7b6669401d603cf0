#include "tests/support/random_graph.h"

#include "ops/formula.h"

enum { INPUTS = 3, NODES = 14 };

/* Shapes are tracked here, so that a graph is the same whether or not its own are known. */
typedef struct Item {
    Value value;
    Shape shape;
} Item;

typedef struct Grower {
    Graph *graph;
    uint64_t state;
    VECTOR(Item) items;
} Grower;

static int64_t draw(Grower *r, int64_t count) {
    r->state = r->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(r->state >> 33) % count;
}

static Item pick(Grower *r) {
    return r->items.items[r->items.count - 1 - draw(r, draw(r, 3) ? min_i64(r->items.count, 3) : r->items.count)];
}

static Item grow_unary(Grower *r, Item x) {
    static const char *const ops[] = {"Tanh",     "Sin", "Sigmoid", "Neg", "Relu",
                                      "Softplus", "Erf", "Softmax", "Abs", "Elu"};
    return (Item){APPLY(r->graph, ops[draw(r, LENGTH(ops))], plus(r->graph, x.value, 0.0625)), x.shape};
}

static Item grow_binary(Grower *r, Item x) {
    static const char *const ops[] = {"AddV2", "Sub", "Mul", "SquaredDifference"};
    Item y = pick(r);
    for (int axis = 0; axis < y.shape.rank; axis++) {
        if (x.shape.dims[axis] != 1 && y.shape.dims[axis] != x.shape.dims[axis]) {
            y.value = reduced_keeping_dims(r->graph, "Mean", y.value, INTS(r->graph, axis));
            y.shape.dims[axis] = 1;
        }
    }
    const Shape shape = shape_broadcast(test_arena, &x.shape, &y.shape);
    const bool is_too_large = shape_count(&shape) > 4 * max_i64(shape_count(&x.shape), shape_count(&y.shape));
    return is_too_large ? x : (Item){APPLY(r->graph, ops[draw(r, LENGTH(ops))], x.value, y.value), shape};
}

static Item grow_reduction(Grower *r, Item x) {
    const int64_t axis = draw(r, 3);
    x.shape.dims[axis] = 1;
    return (Item){reduced_keeping_dims(r->graph, "Mean", x.value, INTS(r->graph, axis)), x.shape};
}

static Item grow_transpose(Grower *r, Item x) {
    static const int64_t orders[][3] = {{0, 2, 1}, {1, 0, 2}, {2, 0, 1}, {2, 1, 0}};
    const int64_t *order = orders[draw(r, LENGTH(orders))];
    return (Item){transpose(r->graph, x.value, int_vector(r->graph, order, 3)),
                  SHAPE(x.shape.dims[order[0]], x.shape.dims[order[1]], x.shape.dims[order[2]])};
}

static Item grow_reshape(Grower *r, Item x) {
    const int64_t *d = x.shape.dims;
    const Shape shapes[] = {SHAPE(d[1], d[0], d[2]), SHAPE(d[0], d[2], d[1]), SHAPE(1, d[0] * d[1], d[2]),
                            SHAPE(d[0], 1, d[1] * d[2])};
    const Shape shape = shapes[draw(r, LENGTH(shapes))];
    return (Item){reshape(r->graph, x.value, int_vector(r->graph, shape.dims, 3)), shape};
}

static Item grow_slice(Grower *r, Item x) {
    const int64_t axis = draw(r, 3);
    const int64_t size = x.shape.dims[axis];
    const int64_t step = 1 + draw(r, 2);
    const int64_t skipped = draw(r, min_i64(size, 3));
    const bool is_backward = draw(r, 3) == 0;
    int64_t begins[3] = {0};
    int64_t steps[3] = {1, 1, 1};
    begins[axis] = is_backward ? size - 1 - skipped : skipped;
    steps[axis] = is_backward ? -step : step;
    x.shape.dims[axis] = ceil_div(size - skipped, step);
    Graph *g = r->graph;
    return (Item){APPLY_WITH(g, "StridedSlice", ATTRS(INT_ATTR("end_mask", 7)), x.value, int_vector(g, begins, 3),
                             INTS(g, 0, 0, 0), int_vector(g, steps, 3)),
                  x.shape};
}

static Item grow_pad(Grower *r, Item x) {
    const int64_t axis = draw(r, 3);
    int64_t margins[6] = {0};
    margins[2 * axis] = draw(r, 2);
    margins[2 * axis + 1] = draw(r, 3);
    x.shape.dims[axis] += margins[2 * axis] + margins[2 * axis + 1];
    return (Item){
        APPLY(r->graph, "Pad", x.value, reshape(r->graph, int_vector(r->graph, margins, 6), INTS(r->graph, 3, 2))),
        x.shape};
}

static Item grow_concat(Grower *r, Item x) {
    const int64_t axis = draw(r, 3);
    x.shape.dims[axis] *= 2;
    return (Item){concat(r->graph, VALUES(x.value, APPLY(r->graph, "Cos", x.value)), int_scalar(r->graph, axis)),
                  x.shape};
}

/* The Gram matrix over the longer of the last two axes. */
static Item grow_product(Grower *r, Item x) {
    enum { WIDEST = 24 };
    const bool is_tall = x.shape.dims[1] > x.shape.dims[2];
    const int64_t side = min_i64(x.shape.dims[1], x.shape.dims[2]);
    if (side > WIDEST) {
        return x;
    }
    Value gram =
        APPLY_WITH(r->graph, "BatchMatMulV2", ATTRS(BOOL_ATTR(is_tall ? "adj_x" : "adj_y", true)), x.value, x.value);
    return (Item){scaled(r->graph, gram, 1 / (double)max_i64(x.shape.dims[1], x.shape.dims[2])),
                  SHAPE(x.shape.dims[0], side, side)};
}

static Values grow_graph(Graph *g, const Value *inputs, const void *recipe) {
    static Item (*const moves[])(Grower *, Item) = {
        grow_unary,     grow_unary,     grow_unary,   grow_binary, grow_binary, grow_binary, grow_binary,
        grow_reduction, grow_transpose, grow_reshape, grow_slice,  grow_pad,    grow_concat, grow_product};
    Grower r = *(const Grower *)recipe;
    r.graph = g;
    r.items.items = CLONE_ARRAY(test_arena, Item, r.items.items, r.items.capacity);
    for (int i = 0; i < INPUTS; i++) {
        r.items.items[i].value = inputs[i];
    }
    for (int i = 0; i < NODES; i++) {
        const Item x = pick(&r);
        PUSH(test_arena, &r.items, moves[draw(&r, LENGTH(moves))](&r, x));
    }
    Values outputs = {0};
    PUSH(test_arena, &outputs, r.items.items[r.items.count - 1].value);
    PUSH(test_arena, &outputs, r.items.items[r.items.count - 2].value);
    PUSH(test_arena, &outputs, pick(&r).value);
    return outputs;
}

Subject random_subject(int seed, DType type) {
    Grower *r = CLONE(test_arena, Grower, (&(Grower){.state = seed}));
    const int64_t scale = seed < SMALL_GRAPHS ? 1 : 6;
    Shape shape = SCALAR_SHAPE;
    for (int axis = 0; axis < 3; axis++) {
        shape_append(test_arena, &shape, (axis + 1) * scale + draw(r, 4 * scale));
    }
    Subject subject = {formatted(test_arena, "random graph %d in %s", seed, type_name(type)), .build = grow_graph,
                       .recipe = r};
    for (int i = 0; i < INPUTS; i++) {
        Shape own = shape;
        if (i == 0) {
            own.dims[draw(r, 3)] = 1;
        }
        PUSH(test_arena, &r->items, (Item){NULL, own});
        PUSH(test_arena, &subject.inputs, random_tensor(type, &own, -1, 1, INPUTS * seed + i));
    }
    return subject;
}
