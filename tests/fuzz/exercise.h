/* Does with a model what the commands do. */
#ifndef GTAPE_TESTS_FUZZ_EXERCISE_H
#define GTAPE_TESTS_FUZZ_EXERCISE_H

#include "model/model.h"

/* Folds constants on a guarded device. */
const Catalog *guarded_catalog(Arena *arena);

/* Computes its outputs and two orders of gradients, on known shapes and then on the declared ones, and emits its
 * backward graph. Fails if the outputs could not be computed; later refusals pass. */
void exercise_model(Arena *arena, const Model *model, bool widens);

/* Runs one of the commands on an offered file. `input` picks which. A refusal passes. */
void exercise_command(Arena *arena, const char *path, Bytes input);

#endif
