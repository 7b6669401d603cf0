/* Assembles the program of a fused map. Equal loads and equal instructions are kept once. */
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

/* These return the number of the value. */
int mapcode_load(MapCode *m, View input);
/* `values` renumbers the instruction's operands. */
int mapcode_compute(MapCode *m, Instruction instruction, const int *values);

void mapcode_store(MapCode *m, View output, int value, Reduction reduction);

/* Moves the program into `step`, and leaves `m` empty. */
void mapcode_finish(MapCode *m, Arena *arena, Step *step);

#endif
