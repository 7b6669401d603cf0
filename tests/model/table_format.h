/* A model format for tests, in which a model is an array of nodes in C. It has no file and no protobuf, and only the
 * functions that every ModelFormat must have. */
#ifndef GTAPE_TESTS_MODEL_TABLE_FORMAT_H
#define GTAPE_TESTS_MODEL_TABLE_FORMAT_H

#include "model/model.h"

/* `op` is an op of the catalog, or one of "input", "variable" and "constant". Every tensor is float64. */
typedef struct TableNode {
    const char *name;
    const char *op;
    const char *inputs[2]; /* The names of the nodes that an op reads. */
    const char *value;     /* The literal of a variable or a constant. For an input it gives only the shape. */
} TableNode;

/* The last node is the model's output. The model lives in the test's arena, and borrows the nodes. */
const Model *table_model(const TableNode *nodes, int count);

/* Returns y = w x² + c x, for vectors of two elements, with the variable w = [3,-1] and the constant c = [0.5,2]. Its
 * other nodes are square = x², quadratic = w x² and linear = c x. */
const Model *parabola_model(void);

#endif
