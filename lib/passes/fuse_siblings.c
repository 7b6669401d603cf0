/* Sibling (multi-output) fusion joins maps of one shape that share operands into one map with several outputs, which
 * makes one pass over memory. Steps keep their order, except that a map pulls forward the maps that are ready to join
 * its group. */
#include "passes/mapcode.h"
#include "passes/passes.h"

enum {
    /* A larger group would have more temporaries and operands than the cache can hold. */
    GROUP_INSTRUCTIONS = 256,
    GROUP_OPERANDS = 48,
    /* The readers of a buffer are searched only if there are at most this many, which keeps the pass linear. */
    SEARCHED_READERS = 16,
};

typedef struct Task {
    Step *step;
    int awaited;        /* This many of its inputs are not complete yet. */
    int earlier_writes; /* This many steps write to its output buffer before it does. */
    bool is_done;
} Task;

typedef VECTOR(Task *) Tasks;

typedef struct BufferState {
    Tasks readers; /* A task appears here once for each of its reads. */
    int writers;
    int writes_done;
    int reads_done;
    int group; /* This is the last group that wrote it. Groups count from 1. */
} BufferState;

typedef struct Grouper {
    Arena *arena;
    Arena *scratch;
    BufferState *buffers;
    MapCode code;
    Tasks candidates;
    VECTOR(View) views;
    VECTOR(int) values;
    int group;
    Fusion fusion;
    const Task *end;
} Grouper;

static BufferState *state_of(const Grouper *g, View view) {
    return &g->buffers[view.buffer->id];
}

static Task *list_tasks(Grouper *g, const Steps *steps) {
    Task *tasks = NEW_ARRAY(g->scratch, Task, steps->count);
    for (int at = 0; at < steps->count; at++) {
        Step *step = tasks[at].step = steps->items[at];
        for (int i = 0; i < step->input_count; i++) {
            BufferState *input = state_of(g, step->inputs[i]);
            PUSH(g->scratch, &input->readers, &tasks[at]);
            tasks[at].awaited += input->writers > 0;
        }
        for (int i = 0; i < step->output_count; i++) {
            tasks[at].earlier_writes = state_of(g, step->outputs[i])->writers++;
        }
    }
    return tasks;
}

static void finish_task(Grouper *g, Task *task) {
    const Step *step = task->step;
    task->is_done = true;
    for (int i = 0; i < step->input_count; i++) {
        state_of(g, step->inputs[i])->reads_done++;
    }
    for (int i = 0; i < step->output_count; i++) {
        BufferState *output = state_of(g, step->outputs[i]);
        output->group = g->group;
        output->writes_done++;
        for (int r = 0; output->writes_done == output->writers && r < output->readers.count; r++) {
            if (--output->readers.items[r]->awaited == 0) {
                PUSH(g->scratch, &g->candidates, output->readers.items[r]);
            }
        }
    }
}

/* Returns the value that the group has computed for a read of one of its own outputs, or -1 if no output of the
 * group is exactly that view. */
static int held_value(const Grouper *g, View read) {
    for (int i = 0; i < g->code.outputs.count; i++) {
        if (!g->code.results.items[i].reduction && view_equal(g->code.outputs.items[i], read)) {
            return g->code.results.items[i].value;
        }
    }
    return -1;
}

/* Reshapes the step's inputs and then its output to the group's shape, and puts them into `views`. Returns false if the
 * step cannot join in that shape. */
static bool line_up(Grouper *g, const Step *step, const Shape *shape) {
    g->views.count = 0;
    for (int i = 0; i <= step->input_count; i++) {
        View view = i < step->input_count ? step->inputs[i] : *step->outputs;
        if (!view_reshape(g->arena, &view, shape)) {
            return false;
        }
        if (state_of(g, view)->group == g->group && (i == step->input_count || held_value(g, view) < 0)) {
            return false;
        }
        PUSH(g->scratch, &g->views, view);
    }
    return true;
}

static bool may_join(const Grouper *g, const Task *task, const Shape *shape) {
    const Step *step = task->step;
    return !task->is_done && task->awaited == 0 && step->kind == STEP_MAP &&
           view_count(*step->outputs) == shape_count(shape) &&
           state_of(g, *step->outputs)->writes_done == task->earlier_writes &&
           g->code.code.count + step->map.length <= GROUP_INSTRUCTIONS &&
           g->code.inputs.count + g->code.outputs.count + step->input_count < GROUP_OPERANDS;
}

static void invite_readers(Grouper *g, View input) {
    const Tasks *readers = &state_of(g, input)->readers;
    if (readers->count <= SEARCHED_READERS && view_footprint(input) == view_count(input)) {
        for (int i = 0; i < readers->count; i++) {
            PUSH(g->scratch, &g->candidates, readers->items[i]);
        }
    }
}

/* Appends the code of a step that `line_up` has accepted to the group. */
static void join(Grouper *g, Task *task) {
    const Step *step = task->step;
    g->values.count = 0;
    for (int i = 0; i < step->map.length; i++) {
        const Instruction instruction = step->map.code[i];
        if (instruction.scalar != SCALAR_LOAD) {
            PUSH(g->scratch, &g->values, mapcode_compute(&g->code, instruction, g->values.items));
            continue;
        }
        const View input = g->views.items[instruction.operands[0]];
        const bool is_held = state_of(g, input)->group == g->group;
        PUSH(g->scratch, &g->values, is_held ? held_value(g, input) : mapcode_load(&g->code, input));
        invite_readers(g, input);
    }
    const MapResult result = *step->map.results;
    mapcode_store(&g->code, g->views.items[step->input_count], g->values.items[result.value], result.reduction);
    finish_task(g, task);
}

/* Removes the outputs that only the group reads, so that they never reach memory. */
static void remove_private_outputs(Grouper *g) {
    MapCode *code = &g->code;
    int kept = 0;
    for (int i = 0; i < code->outputs.count; i++) {
        const BufferState *output = state_of(g, code->outputs.items[i]);
        if (code->outputs.items[i].buffer->kind == BUFFER_OUTPUT || output->reads_done < output->readers.count) {
            code->outputs.items[kept] = code->outputs.items[i];
            code->results.items[kept++] = code->results.items[i];
        }
    }
    code->outputs.count = code->results.count = kept;
}

static void join_candidates(Grouper *g, const Shape *shape) {
    for (int i = 0; i < g->candidates.count; i++) {
        Task *candidate = g->candidates.items[i];
        if (may_join(g, candidate, shape) && line_up(g, candidate->step, shape)) {
            join(g, candidate);
        }
    }
}

/* Whether a step reads what the group computes, and may join it when memory is short. A reduction may not: fusion
 * changes the order of its terms, and a rematerialized sum must have the same bits as the original. */
static bool continues_group(const Grouper *g, const Step *step) {
    bool reads_group = false;
    for (int i = 0; i < step->input_count; i++) {
        reads_group |= state_of(g, step->inputs[i])->group == g->group;
    }
    return reads_group && !step->map.results->reduction;
}

static void join_followers(Grouper *g, Task *next, const Shape *shape) {
    while (next < g->end && may_join(g, next, shape) && continues_group(g, next->step) &&
           line_up(g, next->step, shape)) {
        join(g, next++);
    }
}

static void grow_group(Grouper *g, Task *first) {
    const Shape *shape = first->step->outputs->shape;
    line_up(g, first->step, shape);
    join(g, first);
    if (g->fusion == FUSE_FREELY) {
        join_candidates(g, shape);
    } else if (!first->step->map.results->reduction) {
        join_followers(g, first + 1, shape);
    }
    remove_private_outputs(g);
    mapcode_finish(&g->code, g->arena, first->step);
}

void fuse_siblings(Lowering *l, Fusion fusion) {
    Arena *scratch = arena_child(l->arena);
    Grouper g = {l->arena, scratch, NEW_ARRAY(scratch, BufferState, l->buffers.count), {.arena = scratch}};
    const int count = l->steps.count;
    Task *tasks = list_tasks(&g, &l->steps);
    g.fusion = fusion;
    g.end = tasks + count;
    l->steps.count = 0;
    for (int at = 0; at < count; at++) {
        if (tasks[at].is_done) {
            continue;
        }
        g.group++;
        g.candidates.count = 0;
        if (tasks[at].step->kind == STEP_MAP) {
            grow_group(&g, &tasks[at]);
        } else {
            finish_task(&g, &tasks[at]);
        }
        l->steps.items[l->steps.count++] = tasks[at].step;
    }
    arena_free(scratch);
}
