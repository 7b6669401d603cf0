/* A builder for the code of a fused map. It keeps equal loads and equal instructions only once (CSE). */
#ifndef GTAPE_PASSES_MAPCODE_H
#define GTAPE_PASSES_MAPCODE_H

#include "step/step.h"

/* Start it as `{.arena = scratch}`. */
typedef struct MapCode {
    Arena *arena;
    VECTOR(Instruction) code;
    VECTOR(View) inputs;
    VECTOR(View) outputs;
    VECTOR(MapResult) results;
} MapCode;

/* Adds a load, and returns the number of its value. */
int mapcode_load(MapCode *m, View input);
/* Adds an instruction from another map, and returns the number of its value. `values` translates its operands to this
 * map. */
int mapcode_compute(MapCode *m, Instruction instruction, const int *values);

void mapcode_store(MapCode *m, View output, int value, Reduction reduction);

/* Moves the code and the operands into `step`, and leaves `m` empty. */
void mapcode_finish(MapCode *m, Arena *arena, Step *step);

#endif
