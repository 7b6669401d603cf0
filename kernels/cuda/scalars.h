/* Spells a map's instructions in the kernels' language. */
#ifndef GTAPE_KERNELS_CUDA_SCALARS_H
#define GTAPE_KERNELS_CUDA_SCALARS_H

#include "base/text.h"
#include "step/step.h"

/* Value i is called vi, and input i is the pack xi, of which `lane` is taken. Fails if there is no such instruction for
 * the type. */
void print_instruction(Text *text, const Map *map, int instruction);

/* The lines that include what the map's instructions need. */
const char *includes_for(const Map *map);

#endif
