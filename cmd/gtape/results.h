/* Computes values and writes them, with timings and a profile if they are asked for. */
#ifndef GTAPE_CMD_RESULTS_H
#define GTAPE_CMD_RESULTS_H

#include "cmd/gtape/job.h"
#include "export/export.h"

/* --format, else what the extension of -o says, else FORMAT_UNSET. */
Format requested_format(const Invocation *call);

static inline bool is_graph_format(Format format) {
    return format >= FORMAT_PB;
}

void write_results(const Job *job, const LabelledValues *results);

/* Results that are computed a row at a time, and stacked. */
typedef struct RowResults {
    LabelledValues rows;
    Value row_number; /* an int64 input of the graph that `rows` depend on */
    Value row_shape;  /* the sizes of the axes that the rows are stacked along */
} RowResults;

typedef VECTOR(RowResults) RowResultsList;

/* `whole` are computed once, and written after the others. */
void write_stacked_results(const Job *job, const RowResultsList *stacks, const LabelledValues *whole);

void write_graph(const Job *job, const Export *request);

#endif
