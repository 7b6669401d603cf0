/* An operation is a routine applied to tensors. It is computed at once, or else added to the open trace, and the tapes
 * that are recording see it either way. */
#ifndef GTAPE_API_OPERATION_H
#define GTAPE_API_OPERATION_H

#include "api/routine.h"
#include "api/tensor.h"

typedef struct Operation {
    Object object;
    Routine *routine;
    Handles x;
    gtape_tensor **y; /* An entry is NULL where an output is absent. */
    int64_t nonce;
} Operation;

typedef VECTOR(Operation *) Operations;

typedef struct OpenTrace {
    Object object;
    struct OpenTrace *outer;
    Handles placeholders;
    Operations operations;
} OpenTrace;

/* Returns the serial of the open trace, or 0 if there is none. */
uint64_t trace_serial(const gtape_context *context);

/* Fails, and calls the tensor `what`, unless it has a value or is a symbol of a trace that is still open. */
void require_operand(gtape_context *context, const gtape_tensor *tensor, const char *what);

/* Appends a caller's array of tensors to a list, after checking each with require_operand. */
void add_operands(gtape_context *context, Handles *operands, gtape_tensor *const *tensors, int count, const char *what);

/* Replaces each variable with the value that it has now, so that no later assignment changes what a tape holds. */
Handles with_variables_read(gtape_context *context, Handles operands);

/* Tells whether a trace takes a tensor as a constant and not as an input. That is so for small tensors without
 * gradients, since sizes and axes should be known while the graph is built. */
bool is_literal_operand(const gtape_tensor *tensor);

/* Returns the random nonce for the next operation; seeding.h explains it. */
int64_t next_nonce(gtape_context *context);

/* Applies a routine and returns its outputs, which only the call in progress holds. */
gtape_tensor **apply_routine(Routine *routine, Handles x);

#endif
