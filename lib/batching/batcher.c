#include "batching/batcher.h"

#include "batching/scope.h"
#include "ops/list.h"

struct Batcher {
    RowBlock block;
    RowSurvey survey;
    BatchScope *scope;
};

Batcher *batcher_new(Graph *g, Values rows, const Value *stacks) {
    Batcher *batcher = NEW(g->arena, Batcher);
    batcher->survey = survey_new(g, rows);
    batcher->block.count = shaped(g, dims_of(g, stacks[0], 0, 1), SHAPE(1), "the number of rows");
    const BatchScope scope = scope_new(&batcher->block, &batcher->survey, g);
    batcher->scope = CLONE(g->arena, BatchScope, &scope);
    for (int i = 0; i < rows.count; i++) {
        const Shape shape = stack_shape(g->arena, batcher->block.count, rows.items[i]->shape);
        scope_give(batcher->scope, rows.items[i], shaped(g, stacks[i], shape, "a block of rows"));
    }
    scope_batch_checks(batcher->scope);
    return batcher;
}

/* What is computed from the shape of a row counts too, since only its image can do without the row. */
bool batcher_varies(const Batcher *batcher, Value value) {
    scope_extend(batcher->scope);
    return variation_of(&batcher->survey, value).kind != ROWS_UNRELATED;
}

static void require_one_shape(Batcher *batcher, Value value) {
    scope_extend(batcher->scope);
    if (is_list(value) || variation_of(&batcher->survey, value).kind == ROWS_RAGGED) {
        set_origin(batcher->survey.arena, value->node->origin);
        fail(batcher->survey.arena, "it cannot be batched, since its shape may differ from row to row");
    }
}

Value batcher_stacked(Batcher *batcher, Value value) {
    require_one_shape(batcher, value);
    batcher->block.is_summing = false;
    const Origin *outer = set_origin(batcher->survey.arena, value->node->origin);
    Value stack = scope_stack(batcher->scope, value, (Variation){ROWS_STACKED, value->type});
    set_origin(batcher->survey.arena, outer);
    return stack;
}

Value batcher_summed(Batcher *batcher, Value value) {
    require_one_shape(batcher, value);
    batcher->block.is_summing = true;
    const Origin *outer = set_origin(batcher->survey.arena, value->node->origin);
    Value sum = cast(batcher->scope->into, scope_sum(batcher->scope, value), value->type);
    set_origin(batcher->survey.arena, outer);
    return sum;
}

int batcher_loop_count(const Batcher *batcher) {
    return batcher->block.loop_count;
}
