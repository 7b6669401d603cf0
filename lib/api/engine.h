/* Keeps routines by their structure, and their graphs and plans by their inputs' types and shapes. So a training step
 * that is like the one before it builds and plans nothing. What these return lasts until the call ends. */
#ifndef GTAPE_API_ENGINE_H
#define GTAPE_API_ENGINE_H

#include "api/routine.h"

/* A routine that is like this one and was there before it, or else this one. */
Routine *engine_intern(Routine *routine);

/* The type and shape of each output, or NULL for one that is absent. An input that has data counts as a constant. */
const Tensor *const *engine_infer(Routine *routine, const Tensor *inputs, int input_count);

/* Likewise, with values. They last until the next run, and may share the inputs' memory. */
const Tensor *const *engine_run(Routine *routine, const Tensor *inputs, int input_count, int64_t draw);

/* Neither is for the middle of a call. The first discards the engine if it is too full, or a run has failed. */
void engine_tidy(gtape_context *context);
void engine_discard(gtape_context *context);

#endif
