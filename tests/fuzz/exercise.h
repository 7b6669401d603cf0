/* Does with a model what the commands do. */
#ifndef GTAPE_TESTS_FUZZ_EXERCISE_H
#define GTAPE_TESTS_FUZZ_EXERCISE_H

#include "model/model.h"

/* Returns a catalog that folds constants on a guarded device. */
const Catalog *guarded_catalog(Arena *arena);

/* Computes a model's outputs and two orders of gradients, on the declared shapes and on known ones, and emits its
 * backward graph. It fails if the outputs cannot be computed, and ignores any later refusal. */
void exercise_model(Arena *arena, const Model *model, bool widens);

/* Runs one of the subcommands on a file from offer_file, and ignores a refusal. A hash of `input` chooses which. */
void exercise_command(Arena *arena, const char *path, Bytes input);

#endif
