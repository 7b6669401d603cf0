#include "api/routine.h"

#include "ops/static_values.h"

void *routine_new(gtape_context *context, size_t size, RoutineBuilder build, int output_count) {
    Routine *routine = object_new(context, OBJECT_INNER, size);
    routine->build = build;
    routine->output_count = output_count;
    routine->key.arena = routine->object.arena;
    text_append(&routine->key, &build, sizeof build);
    routine_add_to_key(routine, output_count);
    return routine;
}

void routine_add_to_key(Routine *routine, int number) {
    text_append(&routine->key, &number, sizeof number);
}

void key_add_tensor(Text *key, const Tensor *tensor) {
    const int head[] = {tensor->type, tensor->shape.rank, tensor->data != NULL};
    text_append(key, head, sizeof head);
    text_append(key, tensor->shape.dims, max_i64(tensor->shape.rank, 0) * sizeof(int64_t));
    text_append(key, tensor->data, tensor->data ? tensor_bytes(tensor) : 0);
}

Routine *routine_add_part(Routine *routine, Routine *part) {
    if (part->depth == MAX_CALL_DEPTH) {
        fail(routine->object.arena, "calls, rules and gradients are nested deeper than the limit of %d",
             MAX_CALL_DEPTH);
    }
    routine->depth = (int)max_i64(routine->depth, part->depth + 1);
    text_append(&routine->key, &part->object.serial, sizeof part->object.serial);
    return object_keep(routine, part);
}

RoutineUse routine_build(const Routine *routine, RoutineUse use) {
    SeededCatalog *seeded = routine->object.context->seeded;
    const OperationSeed outer = seeded->random;
    use.y = NEW_ARRAY(use.graph->arena, Value, routine->output_count);
    use.is_absent = NEW_ARRAY(use.graph->arena, bool, routine->output_count);
    seeded->random = use.random;
    routine->build(routine, &use);
    seeded->random = outer;
    return use;
}

Value with_identity(Graph *g, Value value) {
    return APPLY(g, "Identity", value);
}

Value as_declared(Graph *g, Value value, const Tensor *declared) {
    require_shape(g->arena, value->shape, &declared->shape, "an argument");
    const Shape merged = shape_merged(value->shape, &declared->shape);
    return shape_equal(&merged, value->shape)
               ? with_identity(g, value)
               : APPLY_WITH(g, "EnsureShape", ATTRS(SHAPE_ATTR("shape", &declared->shape)), value);
}

TapeOptions tape_options_of(const Routine *routine, const RoutineUse *use) {
    return (TapeOptions){.refuses_lost = routine->object.context->refuses_lost, .singularities = use->singularities};
}
