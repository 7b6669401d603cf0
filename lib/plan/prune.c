#include "plan/passes.h"

#include <string.h>

void prune_steps(Lowering *l) {
    Arena *scratch = arena_child(l->arena);
    bool *is_read = NEW_ARRAY(scratch, bool, l->buffers.count);
    int first = l->steps.count;
    for (int at = l->steps.count - 1; at >= 0; at--) {
        Step *step = l->steps.items[at];
        bool is_needed = step->output_count == 0;
        for (int i = 0; i < step->output_count; i++) {
            const Buffer *output = step->outputs[i].buffer;
            is_needed |= output->kind == BUFFER_OUTPUT || is_read[output->id];
        }
        for (int i = 0; i < step->input_count && is_needed; i++) {
            is_read[step->inputs[i].buffer->id] = true;
        }
        if (is_needed) {
            l->steps.items[--first] = step;
        }
    }
    l->steps.count -= first;
    if (first > 0) {
        memmove(l->steps.items, l->steps.items + first, l->steps.count * sizeof(Step *));
    }
    arena_free(scratch);
}
