/* Prints a map's scalar instructions as CUDA source. */
#ifndef GTAPE_KERNELS_CUDA_STEPS_SCALARS_H
#define GTAPE_KERNELS_CUDA_STEPS_SCALARS_H

#include "base/text.h"
#include "step/step.h"

/* Prints one statement, in which value i is named vi and input i is read as xi[lane]. It fails if the instruction does
 * not exist for the type. */
void print_instruction(Text *text, const Map *map, int instruction);

/* Returns the #include lines that the map's instructions need. */
const char *includes_for(const Map *map);

#endif
