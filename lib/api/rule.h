/* Makes a caller's function serve as a gradient rule. */
#ifndef GTAPE_API_RULE_H
#define GTAPE_API_RULE_H

#include "api/function.h"

/* This is what a routine keeps of a rule. The tensors that the rule captured are among that routine's inputs. */
typedef struct CallersRule {
    const Routine *routine;
    const Tensor *parameters;
    int parameter_count;
    int first_capture;
    int capture_count;
} CallersRule;

/* A caller's rule has this name in messages and in written graphs. */
#define RULE_NAME "libgtape"

/* Makes the rule a part of `user`, and appends its captures to `x`. */
CallersRule rule_adopt(Routine *user, const gtape_function *rule, Handles *x);

/* Tells whether the rule takes inputs and outputs of these types and shapes. */
bool rule_fits(const CallersRule *rule, const Value *x, int x_count, const Value *y, int y_count);

/* Builds the rule in `g`. `use` is that of the routine that adopted it. */
void rule_build(const CallersRule *rule, const RoutineUse *use, Graph *g, const Backward *op, int x_count, int y_count);

/* Describes operands for a message, as "the inputs (float32 [2], int32 []) and the outputs (float32 [2])". */
const char *operands_text(Arena *arena, const Value *x, int x_count, const Value *y, int y_count);

#endif
