#include "runtime/program.h"

#include "base/text.h"
#include "runtime/control.h"
#include "runtime/dump.h"
#include "runtime/plan.h"
#include "runtime/sparse.h"

/* A stage whose shapes keep changing empties its cache after this many plans, which bounds their memory. */
enum { PLANS_KEPT = 256 };

typedef struct PlanCache {
    Arena *arena;
    HashMap plans; /* Plans are found by the shapes of the inputs, and the values of those that are keys. */
    RuntimeTensor **inputs;
    RuntimeTensor **outputs;
    ControlStep **controls; /* A control stage has one of these for each node, and no plans. */
} PlanCache;

struct Program {
    Arena *arena;
    Runtime *runtime;
    Staging staging;
    Values outputs;
    int input_count;
    PlanCache *caches;
    RuntimeTensor **slots;
    Value *rebuilt;
    Text key;
    RuntimeTensor **arguments; /* These wrap the inputs of the latest `program_run`. */
    RuntimeTensor **kept;      /* These keep the results of the latest `program_run` alive. */
    const Tensor **results;
    StringPool strings;
    bool is_nested;
    bool is_running; /* This stays set after a failure, so that the next run knows to clean up. */
};

static Program *new_program(Arena *arena, Runtime *runtime, const Graph *graph, const Values *inputs,
                            const Values *outputs, RowRoles rows) {
    Program *p = NEW(arena, Program);
    *p = (Program){arena,
                   runtime,
                   stage_function(arena, graph, inputs, outputs, rows),
                   *outputs,
                   inputs->count,
                   .key.arena = arena,
                   .strings = {arena}};
    p->outputs.items = CLONE_ARRAY(arena, Value, outputs->items, outputs->count);
    p->caches = NEW_ARRAY(arena, PlanCache, p->staging.stages.count);
    for (int i = 0; i < p->staging.stages.count; i++) {
        p->caches[i].inputs = NEW_ARRAY(arena, RuntimeTensor *, p->staging.stages.items[i].inputs.count);
        p->caches[i].outputs = NEW_ARRAY(arena, RuntimeTensor *, p->staging.stages.items[i].outputs.count);
    }
    p->arguments = NEW_ARRAY(arena, RuntimeTensor *, inputs->count);
    p->kept = NEW_ARRAY(arena, RuntimeTensor *, outputs->count);
    p->slots = NEW_ARRAY(arena, RuntimeTensor *, p->staging.slot_count);
    p->rebuilt = NEW_ARRAY(arena, Value, graph->value_count);
    p->results = NEW_ARRAY(arena, const Tensor *, outputs->count);
    return p;
}

Program *program_new(Arena *arena, Runtime *runtime, const Graph *graph, const Values *inputs, const Values *outputs) {
    if (runtime->dump.on_graph) {
        dump_graph(runtime, graph, outputs);
    }
    return new_program(arena, runtime, graph, inputs, outputs, (RowRoles){0});
}

Program *program_new_nested(Arena *arena, Runtime *runtime, const Graph *graph, const Values *inputs,
                            const Values *outputs, RowRoles rows) {
    Program *p = new_program(arena, runtime, graph, inputs, outputs, rows);
    p->is_nested = true;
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
    Plan *plan = hash_map_find(&cache->plans, p->key.data, p->key.size);
    if (plan) {
        return plan;
    }
    if (!cache->arena || cache->plans.count == PLANS_KEPT) {
        Arena *fresh = arena_child(p->arena);
        arena_free(cache->arena);
        cache->arena = fresh;
        cache->plans = (HashMap){0};
    }
    const bool may_forward = p->is_nested && p->runtime->style == PLAN_TUNED;
    plan = plan_new(cache->arena,
                    &(StageCall){&p->staging, stage, cache->inputs, p->runtime, p->is_nested, p->rebuilt, may_forward});
    hash_map_store(cache->arena, &cache->plans, arena_copy(cache->arena, p->key.data, p->key.size), p->key.size, plan);
    return plan;
}

static RuntimeTensor **slot_of(const Program *p, Value value) {
    return &p->slots[placement_of(&p->staging, value)->slot];
}

static void clear_slot(const Program *p, RuntimeTensor **slot) {
    runtime_tensor_release(p->runtime, *slot);
    *slot = NULL;
}

/* Returns a new reference to a value's tensor, or NULL for a value that is not needed. */
static RuntimeTensor *fetch(const Program *p, Value value) {
    const Placement *place = placement_of(&p->staging, value);
    if (place->is_constant) {
        return runtime_tensor_borrowing(p->runtime, place->source->known);
    }
    return place->slot == NO_SLOT ? NULL : runtime_tensor_hold(p->slots[place->slot]);
}

static void run_planned(Program *p, const Stage *stage, PlanCache *cache) {
    for (int i = 0; i < stage->inputs.count; i++) {
        RuntimeTensor *input = *slot_of(p, stage->inputs.items[i].value);
        if (stage->inputs.items[i].is_read) {
            make_dense(p->runtime, input);
        }
        cache->inputs[i] = stage->inputs.items[i].is_key ? runtime_tensor_on(p->runtime, ON_HOST, input) : input;
    }
    plan_run(plan_for_inputs(p, stage, cache), cache->inputs, cache->outputs);
    for (int i = 0; i < stage->outputs.count; i++) {
        *slot_of(p, stage->outputs.items[i]) = cache->outputs[i];
        cache->outputs[i] = NULL;
    }
}

static void run_control(Program *p, const Node *n, ControlStep *step) {
    for (int i = 0; i < n->x_count; i++) {
        step->x[i] = fetch(p, n->x[i]);
    }
    for (int i = 0; i < n->x_count; i++) {
        if (placement_of(&p->staging, n->x[i])->last_reader == n) {
            clear_slot(p, slot_of(p, n->x[i]));
        }
    }
    control_run(step);
    for (int i = 0; i < n->x_count; i++) {
        clear_slot(p, &step->x[i]);
    }
    for (int i = 0; i < n->y_count; i++) {
        if (placement_of(&p->staging, n->y[i])->slot != NO_SLOT) {
            *slot_of(p, n->y[i]) = runtime_tensor_hold(step->y[i]);
        }
        clear_slot(p, &step->y[i]);
    }
}

static void run_controls(Program *p, const Stage *stage, PlanCache *cache) {
    if (!cache->controls) {
        cache->controls = NEW_ARRAY(p->arena, ControlStep *, stage->nodes.count);
    }
    for (int i = 0; i < stage->nodes.count; i++) {
        const Node *n = stage->nodes.items[i];
        if (!cache->controls[i]) {
            cache->controls[i] =
                control_step_new(p->arena, p->runtime, n, needed_outputs(p->arena, &p->staging, n), &p->staging.rows);
        }
        run_control(p, n, cache->controls[i]);
    }
}

void program_recover(Program *p) {
    if (!p->is_running) {
        return;
    }
    for (int slot = 0; slot < p->staging.slot_count; slot++) {
        clear_slot(p, &p->slots[slot]);
    }
    for (int index = 0; index < p->staging.stages.count; index++) {
        const Stage *stage = &p->staging.stages.items[index];
        const PlanCache *cache = &p->caches[index];
        for (int i = 0; i < stage->outputs.count; i++) {
            clear_slot(p, &cache->outputs[i]);
        }
        for (int i = 0; cache->controls && i < stage->nodes.count && cache->controls[i]; i++) {
            control_recover(cache->controls[i]);
        }
    }
    p->is_running = false;
}

void program_begin(Program *p, RuntimeTensor *const *inputs) {
    program_recover(p);
    p->is_running = true;
    string_pool_clear(&p->strings);
    for (int i = 0; i < p->input_count; i++) {
        p->slots[i] = runtime_tensor_hold(inputs[i]);
    }
}

void program_finish(Program *p, RuntimeTensor **outputs) {
    StringPool *outer_strings = p->runtime->strings;
    p->runtime->strings = p->is_nested ? outer_strings : &p->strings;
    for (int index = 0; index < p->staging.stages.count; index++) {
        const Stage *stage = &p->staging.stages.items[index];
        if (stage->nodes.count > 0) {
            (is_control_stage(index) ? run_controls : run_planned)(p, stage, &p->caches[index]);
        }
        for (int i = 0; i < stage->inputs.count; i++) {
            if (stage->inputs.items[i].is_last) {
                clear_slot(p, slot_of(p, stage->inputs.items[i].value));
            }
        }
    }
    for (int i = 0; i < p->outputs.count && !p->is_nested; i++) {
        if (placement_of(&p->staging, p->outputs.items[i])->slot != NO_SLOT) {
            make_dense(p->runtime, *slot_of(p, p->outputs.items[i]));
        }
    }
    for (int i = 0; i < p->outputs.count; i++) {
        outputs[i] = fetch(p, p->outputs.items[i]);
    }
    for (int slot = 0; slot < p->staging.slot_count; slot++) {
        clear_slot(p, &p->slots[slot]);
    }
    p->runtime->strings = outer_strings;
    p->is_running = false;
}

void program_execute(Program *p, RuntimeTensor *const *inputs, RuntimeTensor **outputs) {
    program_begin(p, inputs);
    program_finish(p, outputs);
}

/* Tensors are released in the reverse of the order in which they were taken, so that each run finds them at the same
 * addresses. A GPU can then replay its captured graph. */
void program_release_results(Program *p) {
    program_recover(p);
    for (int i = p->outputs.count - 1; i >= 0; i--) {
        clear_slot(p, &p->kept[i]);
    }
    for (int i = p->input_count - 1; i >= 0; i--) {
        clear_slot(p, &p->arguments[i]);
    }
}

const Tensor *const *program_run(Program *p, const Tensor *const *inputs) {
    program_release_results(p);
    if (p->runtime->home == ON_REMOTE && !is_one_plan(&p->staging)) {
        runtime_rewind(p->runtime);
    }
    for (int i = 0; i < p->input_count; i++) {
        p->arguments[i] = runtime_tensor_borrowing(p->runtime, inputs[i]);
        if (type_in(inputs[i]->type, PLAIN_DATA)) {
            runtime_tensor_on(p->runtime, p->runtime->home, p->arguments[i]);
        }
    }
    program_execute(p, p->arguments, p->kept);
    runtime_fetch(p->runtime, p->kept, p->outputs.count);
    for (int i = 0; i < p->outputs.count; i++) {
        p->results[i] = host_tensor(p->runtime, p->kept[i]);
    }
    return p->results;
}
