/* Computes the rows of a Jacobian or a Hessian at one point, in blocks where that gives what single rows would. */
#ifndef GTAPE_SESSION_MATRIX_ROWS_H
#define GTAPE_SESSION_MATRIX_ROWS_H

#include "session/row_program.h"
#include "session/sweep.h"

typedef struct MatrixRows MatrixRows;

MatrixRows *matrix_rows_new(RowProgram *row, DerivativeMode mode);

/* Returns the shape of the tensor that has an element for each row. If that depends on the data, it takes a run. */
Shape matrix_rows_shape(MatrixRows *m);

/* Returns a matrix for each value of the group, which lasts until the next run. In reverse mode a row that a block
 * cannot vouch for is computed by itself. In forward mode the result is then NULL. */
const Tensor *const *matrix_rows_run(MatrixRows *m, const Shape *shape);

#endif
