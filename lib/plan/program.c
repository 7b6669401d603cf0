#include "plan/program.h"

#include "base/text.h"
#include "plan/plan.h"

/* A stage whose shapes keep changing starts its cache afresh after this many plans. */
enum { PLANS_KEPT = 256 };

typedef struct PlanCache {
    Arena *arena;
    Table plans; /* by the inputs' shapes, and the values of those that are keys */
    Datum **inputs;
    Datum **outputs;
} PlanCache;

struct Program {
    Arena *arena;
    Runtime *runtime;
    Staging staging;
    Values outputs;
    int input_count;
    PlanCache *caches;
    Datum **slots;
    Value *rebuilt;
    Text key;
    const Tensor **results;
};

Program *program_new(Arena *arena, Runtime *runtime, const Graph *graph, const Values *inputs, const Values *outputs) {
    Program *p = NEW(arena, Program);
    *p = (Program){arena,    runtime,       stage_graph(arena, graph, inputs, outputs),
                   *outputs, inputs->count, .key.arena = arena};
    p->outputs.items = CLONE_ARRAY(arena, Value, outputs->items, outputs->count);
    p->caches = NEW_ARRAY(arena, PlanCache, p->staging.stages.count);
    for (int i = 0; i < p->staging.stages.count; i++) {
        p->caches[i].inputs = NEW_ARRAY(arena, Datum *, p->staging.stages.items[i].inputs.count);
        p->caches[i].outputs = NEW_ARRAY(arena, Datum *, p->staging.stages.items[i].outputs.count);
    }
    p->slots = NEW_ARRAY(arena, Datum *, p->staging.slot_count);
    p->rebuilt = NEW_ARRAY(arena, Value, graph->value_count);
    p->results = NEW_ARRAY(arena, const Tensor *, outputs->count);
    return p;
}

static Plan *plan_for_inputs(Program *p, const Stage *stage, PlanCache *cache) {
    p->key.size = 0;
    text_append(&p->key, &stage->inputs.count, sizeof stage->inputs.count);
    for (int i = 0; i < stage->inputs.count; i++) {
        const Tensor *tensor = &cache->inputs[i]->tensor;
        text_append(&p->key, &tensor->shape.rank, sizeof tensor->shape.rank);
        text_append(&p->key, tensor->shape.dims, tensor->shape.rank * sizeof(int64_t));
        text_append(&p->key, tensor->data, stage->inputs.items[i].is_key ? tensor_bytes(tensor) : 0);
    }
    Plan *plan = table_find(&cache->plans, p->key.data, p->key.size);
    if (plan) {
        return plan;
    }
    if (!cache->arena || cache->plans.count == PLANS_KEPT) {
        Arena *fresh = arena_child(p->arena);
        arena_free(cache->arena);
        cache->arena = fresh;
        cache->plans = (Table){0};
    }
    plan = plan_new(cache->arena, p->runtime, stage,
                    specialize_stage(cache->arena, &p->staging, stage, cache->inputs, p->runtime->style, p->rebuilt));
    table_store(cache->arena, &cache->plans, arena_copy(cache->arena, p->key.data, p->key.size), p->key.size, plan);
    return plan;
}

static Datum **slot_of(const Program *p, Value value) {
    return &p->slots[placement_of(&p->staging, value)->slot];
}

static void clear_slot(const Program *p, Datum **slot) {
    datum_release(p->runtime, *slot);
    *slot = NULL;
}

static void run_stage(Program *p, const Stage *stage, PlanCache *cache) {
    for (int i = 0; i < stage->inputs.count; i++) {
        cache->inputs[i] = *slot_of(p, stage->inputs.items[i].value);
    }
    plan_run(plan_for_inputs(p, stage, cache), cache->inputs, cache->outputs);
    for (int i = 0; i < stage->outputs.count; i++) {
        *slot_of(p, stage->outputs.items[i]) = cache->outputs[i];
    }
    for (int i = 0; i < stage->inputs.count; i++) {
        if (stage->inputs.items[i].is_last) {
            clear_slot(p, slot_of(p, stage->inputs.items[i].value));
        }
    }
}

const Tensor *const *program_run(Program *p, const Tensor *const *inputs) {
    for (int slot = p->staging.slot_count - 1; slot >= 0; slot--) {
        clear_slot(p, &p->slots[slot]);
    }
    for (int i = 0; i < p->input_count; i++) {
        p->slots[i] = datum_borrowing(p->runtime, inputs[i]);
    }
    for (int i = 0; i < p->staging.stages.count; i++) {
        run_stage(p, &p->staging.stages.items[i], &p->caches[i]);
    }
    for (int i = 0; i < p->outputs.count; i++) {
        const Placement *place = placement_of(&p->staging, p->outputs.items[i]);
        p->results[i] = place->is_constant ? place->source->known : &p->slots[place->slot]->tensor;
    }
    return p->results;
}
