/* Applies a routine to tensors: at once, or as a line of the open trace. Either way, tapes see it. */
#ifndef GTAPE_API_OPERATION_H
#define GTAPE_API_OPERATION_H

#include "api/routine.h"
#include "api/tensor.h"

typedef struct Operation {
    Object object;
    Routine *routine;
    Handles x;
    gtape_tensor **y; /* NULL where an output is absent */
    int64_t draw;
} Operation;

typedef VECTOR(Operation *) Operations;

typedef struct OpenTrace {
    Object object;
    struct OpenTrace *outer;
    Handles placeholders;
    Operations operations;
} OpenTrace;

/* The serial of the open trace, or 0. */
uint64_t trace_serial(const gtape_context *context);

/* Fails, naming `what`, unless the tensor has a value, or its trace is open. */
void require_operand(gtape_context *context, const gtape_tensor *tensor, const char *what);

/* Appends a caller's array, of which each must be an operand. `what` is the name for one of them. */
void add_operands(gtape_context *context, Handles *operands, gtape_tensor *const *tensors, int count, const char *what);

/* Puts in the place of each variable the value that it has now, so that no assignment changes what a tape holds. */
Handles with_variables_read(gtape_context *context, Handles operands);

/* Whether a trace takes this value as a constant, not as an input: sizes and axes should be known as it is built. */
bool is_literal_operand(const gtape_tensor *tensor);

/* The number for the next operation to draw by. */
int64_t next_draw(gtape_context *context);

/* Returns the outputs, which the call holds. */
gtape_tensor **operate(Routine *routine, Handles x);

#endif
