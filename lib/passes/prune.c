/* Dead code elimination removes the steps, and the outputs and instructions of maps, that nothing reads. */
#include "passes/mapcode.h"
#include "passes/passes.h"

#include <string.h>

static bool is_wanted(View output, const bool *is_read) {
    return output.buffer->kind == BUFFER_OUTPUT || is_read[output.buffer->id];
}

/* Returns a copy of a map without the outputs that nothing reads, and without the instructions that only those need. */
static Step *trimmed(Arena *arena, MapCode *code, const Step *step, const bool *is_read) {
    const Map *map = &step->map;
    bool *is_needed = NEW_ARRAY(code->arena, bool, map->length);
    int *values = NEW_ARRAY(code->arena, int, map->length);
    for (int i = 0; i < step->output_count; i++) {
        is_needed[map->results[i].value] |= is_wanted(step->outputs[i], is_read);
    }
    for (int at = map->length - 1; at >= 0; at--) {
        for (int i = 0; is_needed[at] && i < scalar_arity(map->code[at].scalar); i++) {
            is_needed[map->code[at].operands[i]] = true;
        }
    }
    for (int at = 0; at < map->length; at++) {
        const Instruction in = map->code[at];
        if (is_needed[at]) {
            values[at] = in.scalar == SCALAR_LOAD ? mapcode_load(code, step->inputs[in.operands[0]])
                                                  : mapcode_compute(code, in, values);
        }
    }
    for (int i = 0; i < step->output_count; i++) {
        if (is_wanted(step->outputs[i], is_read)) {
            mapcode_store(code, step->outputs[i], values[map->results[i].value], map->results[i].reduction);
        }
    }
    Step *copy = CLONE(arena, Step, step);
    mapcode_finish(code, arena, copy);
    return copy;
}

void prune_steps(Lowering *l) {
    Arena *scratch = arena_child(l->arena);
    bool *is_read = NEW_ARRAY(scratch, bool, l->buffers.count);
    MapCode code = {.arena = scratch};
    int first = l->steps.count;
    for (int at = l->steps.count - 1; at >= 0; at--) {
        Step *step = l->steps.items[at];
        int wanted = 0;
        for (int i = 0; i < step->output_count; i++) {
            wanted += is_wanted(step->outputs[i], is_read);
        }
        if (wanted == 0 && step->output_count > 0) {
            continue;
        }
        if (wanted < step->output_count && step->kind == STEP_MAP) {
            step = trimmed(l->arena, &code, step, is_read);
        }
        for (int i = 0; i < step->input_count; i++) {
            is_read[step->inputs[i].buffer->id] = true;
        }
        l->steps.items[--first] = step;
    }
    l->steps.count -= first;
    if (first > 0) {
        memmove(l->steps.items, l->steps.items + first, l->steps.count * sizeof(Step *));
    }
    arena_free(scratch);
}
