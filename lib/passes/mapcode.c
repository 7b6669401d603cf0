#include "passes/mapcode.h"

#include <string.h>

static int find_or_add(MapCode *m, Instruction instruction) {
    for (int i = m->code.count - 1; i >= 0; i--) {
        if (memcmp(&m->code.items[i], &instruction, sizeof instruction) == 0) {
            return i;
        }
    }
    PUSH(m->arena, &m->code, instruction);
    return m->code.count - 1;
}

int mapcode_load(MapCode *m, View input) {
    int index = 0;
    while (index < m->inputs.count &&
           (m->inputs.items[index].buffer != input.buffer || !view_equal(m->inputs.items[index], input))) {
        index++;
    }
    if (index == m->inputs.count) {
        PUSH(m->arena, &m->inputs, input);
    }
    return find_or_add(m, (Instruction){SCALAR_LOAD, view_type(input), {index}});
}

int mapcode_compute(MapCode *m, Instruction instruction, const int *values) {
    for (int i = 0; i < MAX_OPERANDS; i++) {
        instruction.operands[i] = i < scalar_arity(instruction.scalar) ? values[instruction.operands[i]] : 0;
    }
    return find_or_add(m, instruction);
}

void mapcode_store(MapCode *m, View output, int value, Reduction reduction) {
    PUSH(m->arena, &m->outputs, output);
    PUSH(m->arena, &m->results, (MapResult){value, reduction});
}

void mapcode_finish(MapCode *m, Arena *arena, Step *step) {
    step->inputs = CLONE_ARRAY(arena, View, m->inputs.items, m->inputs.count);
    step->input_count = m->inputs.count;
    step->outputs = CLONE_ARRAY(arena, View, m->outputs.items, m->outputs.count);
    step->output_count = m->outputs.count;
    step->map = (Map){CLONE_ARRAY(arena, Instruction, m->code.items, m->code.count),
                      CLONE_ARRAY(arena, MapResult, m->results.items, m->results.count), m->code.count};
    m->code.count = m->inputs.count = m->outputs.count = m->results.count = 0;
}
