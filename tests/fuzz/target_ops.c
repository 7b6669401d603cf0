/* Well-formed graphs of one op, whose attributes, ranks, axes and indices need not fit it. */
#include "session/formats.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/guards.h"
#include "tests/fuzz/recipe.h"
#include "tests/support/op_case.h"

#define LIST_TABLE(table) table,

static void read_recipe(Arena *arena, Bytes line) {
    const FuzzRecipe recipe = recipe_parse(arena, line);
    const Bytes graph = recipe_graph(arena, &recipe);
    offer_file(arena, "model", graph);
    exercise_command(arena, "model", line);
    exercise_model(arena, model_from_bytes(arena, guarded_catalog(arena), graph, "the recipe"), false);
}

static void add_cases(Arena *arena, Inputs *seeds) {
    static const OpCase *const tables[] = {CASE_TABLES(LIST_TABLE) NULL};
    for (const OpCase *const *table = tables; *table; table++) {
        for (const OpCase *c = *table; c->op; c++) {
            const FuzzRecipe recipe = {c->op, "float32", words_of(arena, c->inputs), words_of(arena, c->attrs)};
            if (*c->op != '_') {
                PUSH(arena, seeds, recipe_line(arena, &recipe));
            }
        }
    }
}

static Bytes mutate_recipe(Arena *arena, Bytes line, Dice *dice) {
    FuzzRecipe recipe = recipe_parse(arena, line);
    recipe_mutate(arena, &recipe, dice);
    return recipe_line(arena, &recipe);
}

const FuzzTarget ops_target = {"ops", read_recipe, add_cases, mutate_recipe, .needs_structure = true};
