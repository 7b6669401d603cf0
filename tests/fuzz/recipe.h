/* A graph of one op, written on one line: "Op TYPE | inputs | attributes".
 *
 * Inputs and attributes are spelled as in tests/support/op_case.h, and TYPE stands for `real`. An input may begin with
 * marks:
 *   ~   a constant is fed instead, and the other way round
 *   ?   it is fed, and its sizes are not declared; with ?? nor is its rank
 *   *   it is one number broadcast to the shape, which may then be huge */
#ifndef GTAPE_TESTS_FUZZ_RECIPE_H
#define GTAPE_TESTS_FUZZ_RECIPE_H

#include "tests/fuzz/target.h"

#define INPUT_MARKS "~?*"

typedef struct FuzzRecipe {
    const char *op;
    const char *real;
    Strings inputs;
    Strings attrs;
} FuzzRecipe;

/* Splits a text, which may be NULL, at its spaces. */
Strings words_of(Arena *arena, const char *text);

FuzzRecipe recipe_parse(Arena *arena, Bytes line);
Bytes recipe_line(Arena *arena, const FuzzRecipe *recipe);

/* Returns the recipe's graph as a binary GraphDef. */
Bytes recipe_graph(Arena *arena, const FuzzRecipe *recipe);

/* Makes a few of its numbers, ranks, types or attributes fit less well. */
void recipe_mutate(Arena *arena, FuzzRecipe *recipe, Dice *dice);

#endif
