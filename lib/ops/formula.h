/* The words that decompositions and gradient rules are written in. Each adds nodes to the graph, and works whether or
 * not shapes and ranks are known. Sizes and axes are int32 values. */
#ifndef GTAPE_OPS_FORMULA_H
#define GTAPE_OPS_FORMULA_H

#include "graph/graph.h"

/* Constants. */
Value scalar_of(Graph *g, DType type, double number);
Value scalar_like(Graph *g, Value x, double number);
Value int_scalar(Graph *g, int64_t number);
Value int_vector(Graph *g, const int64_t *numbers, int count);
Value filled_like(Graph *g, Value x, double number);
#define INTS(g, ...) int_vector(g, (int64_t[]){__VA_ARGS__}, LENGTH(((int64_t[]){__VA_ARGS__})))

/* Of a type of floats. */
double largest_finite(DType type);

/* Arithmetic. */
Value add(Graph *g, Value a, Value b);
Value sub(Graph *g, Value a, Value b);
Value mul(Graph *g, Value a, Value b);
Value divide(Graph *g, Value a, Value b);
Value neg(Graph *g, Value x);
Value square(Graph *g, Value x);
Value scaled(Graph *g, Value x, double factor);
Value plus(Graph *g, Value x, double term);
Value one_minus(Graph *g, Value x);
Value larger(Graph *g, Value a, Value b);
Value smaller(Graph *g, Value a, Value b);
Value at_least(Graph *g, Value x, double low);
Value at_most(Graph *g, Value x, double high);
Value polynomial(Graph *g, Value x, const double *coefficients, int count); /* the constant term first */
Value rounded_up_at_half(Graph *g, Value x); /* the nearest whole number; of two, the larger */
Value cast(Graph *g, Value x, DType type);
Value where(Graph *g, Value condition, Value a, Value b);
Value where_or_zero(Graph *g, Value condition, Value x);
Value unless(Graph *g, Value condition, double number, Value x); /* `x`, but `number` where the condition holds */

/* `x` in the type that its arithmetic is done in. A formula for 16-bit floats starts from this, and rounds once. */
Value widened(Graph *g, Value x);

/* For a formula whose terms cancel. */
Value in_float64(Graph *g, Value x);

/* Complex numbers. All but the first take real ones too. */
Value complex_of(Graph *g, Value real, Value imaginary);
Value real_part(Graph *g, Value x);
Value imaginary_part(Graph *g, Value x);
Value conjugate(Graph *g, Value x);
Value magnitude(Graph *g, Value x);

/* Conditions. `op` is a comparison, such as "Greater". */
Value compared(Graph *g, const char *op, Value x, double number);
Value both(Graph *g, Value a, Value b);
Value either(Graph *g, Value a, Value b);
Value lies_between(Graph *g, Value x, Value low, Value high); /* low <= x <= high */

/* A zero factor wins over an infinite or NaN one. Use these wherever `dy` meets a value of the graph. */
Value mul_or_zero(Graph *g, Value a, Value b);
Value div_or_zero(Graph *g, Value a, Value b);

/* `dy` where the condition holds, and else zero. For a mask that TensorFlow multiplies by, and so turns an infinity
 * into NaN, as this does without the zero rule. */
Value masked(Graph *g, Value condition, Value dy);

/* Sizes. `begin` and `end` count from the back when negative, as in Python. */
enum { LAST_AXIS = -1, END = INT32_MAX };
Value shape_of(Graph *g, Value x);
Value rank_value(Graph *g, Value x);
Value dims_of(Graph *g, Value x, int begin, int end); /* a vector */
Value span_of(Graph *g, Value x, int begin, int end); /* their product, as a vector of one */
Value size_along(Graph *g, Value x, Value axis);      /* a scalar */
Value extent(Graph *g, Value x, int axis);            /* likewise */
Value entry(Graph *g, Value vector, int index);
Value column_of(Graph *g, Value matrix, int column);
Value interleaved(Graph *g, Value a, Value b); /* [a0, b0, a1, b1, ...] */
Value as_index(Graph *g, Value x);
Value iota(Graph *g, Value count);
Value concat(Graph *g, const Value *parts, int count, Value axis);
#define JOIN(g, ...) concat(g, VALUES(__VA_ARGS__), int_scalar(g, 0))
#define PACK(g, ...) APPLY(g, "Pack", __VA_ARGS__)

/* A boolean for each axis of `x`: whether `axes` lists it. */
Value axis_mask(Graph *g, Value x, Value axes);

/* 0, 1, 2, ... along one axis of `x`, shaped to broadcast against it. */
Value positions_along(Graph *g, Value x, Value axis);

/* `x`, known to have this rank or shape. These fail, naming `what`, if it has another. */
Value with_rank(Graph *g, Value x, int rank, const char *what);
Value shaped(Graph *g, Value x, Shape shape, const char *what);

/* Fails with `complaint` unless all of `condition` is true: at once if that is known, else when the graph runs. */
void require_all(Graph *g, Value condition, const char *complaint);

/* For a decomposition whose ops would broadcast where `n` must refuse. If the shapes of its inputs are not all known
 * yet, it is expanded again when the graph is planned, only for its checks. Nothing is run or emitted for that. */
void check_when_planned(Graph *g, const Node *n);

/* An input that TensorFlow fixes at float32, and that is float64 in a widened graph. `takes` has it as "float32?". */
Value fixed_float(Graph *g, const Node *n, int input);

/* The type of such an output. */
DType fixed_float_type(const Graph *g);

/* Rearranging and reducing. */
Value reshape(Graph *g, Value x, Value sizes);
Value reshape_like(Graph *g, Value x, Value model);
Value as_scalar(Graph *g, Value x);
Value as_vector(Graph *g, Value x);
Value transpose(Graph *g, Value x, Value permutation);
Value expand_dims(Graph *g, Value x, int axis);
Value broadcast_like(Graph *g, Value x, Value model);
Value gather(Graph *g, Value table, Value indices, int axis, int batch_dims);
const Value *split_last(Graph *g, Value x, int parts); /* in equal parts along the last axis */

/* `op` is a reduction, such as "Sum". The first drops the axes; the second leaves them with size 1. */
Value reduced(Graph *g, const char *op, Value x, Value axes);
Value reduced_in_place(Graph *g, const char *op, Value x, Value axes);

/* Sums `gradient` down to the shape of input i of an op whose inputs broadcast against each other. */
Value unbroadcast(Graph *g, const Backward *op, int input, Value gradient);

/* The same, for a gradient of any shape that `x` broadcasts to. */
Value summed_like(Graph *g, Value gradient, Value x);

#endif
