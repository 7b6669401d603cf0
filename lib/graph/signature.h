/* Reads an op's `takes`, `gives` and `attrs`, and holds nodes against them. */
#ifndef GTAPE_GRAPH_SIGNATURE_H
#define GTAPE_GRAPH_SIGNATURE_H

#include "graph/attr.h"
#include "graph/op.h"

/* Fails if the number or types of a node's inputs do not fit its op. */
void signature_check_inputs(Arena *arena, const Node *n);

/* A node's attributes, less those that its inputs imply. Fails on one that the op does not have, or that contradicts
 * the inputs. */
Attrs signature_own_attrs(Arena *arena, const Node *n);

int signature_output_count(Arena *arena, const Node *n);
DType signature_output_type(Arena *arena, const Node *n, int output);

/* The type of the op's output if it has just one, of the type that its inputs govern; else TYPE_NONE. */
DType signature_sole_type(const Node *n);

/* How the body of a function spells an output: "y:0", "output:2". */
const char *signature_output_name(Arena *arena, const Node *n, int output);

/* The first output that `gives` has under this name, for ops whose outputs before it are single; else 0. */
int signature_output_number(const char *gives, const char *name);

/* The type that a node's attributes alone call for at an input, or TYPE_NONE. */
DType signature_input_type(Arena *arena, const Node *n, int input);

/* Whether an input may be of any type of integers. */
bool signature_takes_index(const Node *n, int input);

/* Whether planning needs the value of an input. */
bool signature_needs_value(const Node *n, int input);

/* The attributes that TensorFlow needs to see: those implied by the inputs too, and none at its default. */
Attrs signature_stored_attrs(Arena *arena, const Node *n);

/* A node's attribute, or its default. These fail if there is neither, or if it is of another kind. */
int64_t attr_int(Arena *arena, const Node *n, const char *name);
double attr_float(Arena *arena, const Node *n, const char *name);
bool attr_bool(Arena *arena, const Node *n, const char *name);
DType attr_type(Arena *arena, const Node *n, const char *name);
const char *attr_string(Arena *arena, const Node *n, const char *name);
const Shape *attr_shape(Arena *arena, const Node *n, const char *name);
const Tensor *attr_tensor(Arena *arena, const Node *n, const char *name);
Ints attr_ints(Arena *arena, const Node *n, const char *name);

/* Attributes written as an op's defaults are. */
Attrs attrs_parse(Arena *arena, const char *text);

bool op_has_attr(const Op *op, const char *name);

/* The same, or an attribute that its inputs imply. */
bool op_knows_attr(const Op *op, const char *name);

#endif
