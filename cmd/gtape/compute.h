/* Computes values, with timings and a profile if they are asked for. */
#ifndef GTAPE_CMD_COMPUTE_H
#define GTAPE_CMD_COMPUTE_H

#include "cmd/gtape/job.h"
#include "model/export.h"

/* Values that are computed together: once, or a row of a matrix at a time and stacked. */
typedef struct Part {
    LabelledValues values;
    Value row_number; /* NULL, or an int64 input of the graph that the values depend on */
    Value row_shape;  /* the sizes of the axes that the rows are stacked along */
} Part;

typedef VECTOR(Part) Parts;

/* Fills in `results`, which has an entry for each value of each part. */
void compute(const Job *job, const Parts *parts, NamedTensors *results);

#endif
