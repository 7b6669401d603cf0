/* The engine caches routines by their structure, and their graphs and plans by their inputs' types and shapes. So a
 * training step that is like the one before it builds and plans nothing. What these functions return lasts until the
 * public call ends. */
#ifndef GTAPE_API_ENGINE_H
#define GTAPE_API_ENGINE_H

#include "api/routine.h"

/* Returns an earlier routine with the same key if there is one, and otherwise remembers and returns this one. */
Routine *engine_intern(Routine *routine);

/* Returns the type and shape of each output, or NULL for an absent one. An input that has data counts as a constant. */
const Tensor *const *engine_infer(Routine *routine, const Tensor *inputs, int input_count);

/* Computes the outputs, with NULL for an absent one. They last until the next run, and may share the inputs' memory. */
const Tensor *const *engine_run(Routine *routine, const Tensor *inputs, int input_count, int64_t nonce);

/* These must not be called while the engine's results are in use. The first discards the engine only if it has grown
 * too large or a run has failed. */
void engine_tidy(gtape_context *context);
void engine_discard(gtape_context *context);

#endif
