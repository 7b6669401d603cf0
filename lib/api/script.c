#include "api/script.h"

bool script_knows(const ScriptWriter *writer, const gtape_tensor *tensor) {
    return tensor && object_map_get(&writer->numbers, tensor);
}

const int *script_find_numbers(ScriptWriter *writer, gtape_tensor *const *tensors, int count) {
    int *numbers = NEW_ARRAY(writer->routine->object.arena, int, count);
    for (int i = 0; i < count; i++) {
        const int *known = tensors[i] ? object_map_get(&writer->numbers, tensors[i]) : NULL;
        numbers[i] = known ? *known : UNNUMBERED;
    }
    routine_add_to_key(writer->routine, count);
    text_append(&writer->routine->key, numbers, count * sizeof(int));
    return numbers;
}

const int *script_number(ScriptWriter *writer, gtape_tensor *const *tensors, int count) {
    Arena *scratch = writer->routine->object.context->scratch;
    for (int i = 0; i < count; i++) {
        if (tensors[i] && !script_knows(writer, tensors[i])) {
            object_map_put(scratch, &writer->numbers, tensors[i], CLONE(scratch, int, &writer->tensors.count));
            PUSH(scratch, &writer->tensors, tensors[i]);
        }
    }
    return script_find_numbers(writer, tensors, count);
}

ScriptLine script_line(ScriptWriter *writer, const Operation *operation) {
    ScriptLine line = {routine_add_part(writer->routine, operation->routine), operation->x.count};
    line.y = script_find_numbers(writer, operation->y, operation->routine->output_count);
    line.x = script_number(writer, operation->x.items, operation->x.count);
    return line;
}

bool *made_by_lines(Arena *arena, const ScriptLines *lines, int number_count) {
    bool *is_made = NEW_ARRAY(arena, bool, number_count);
    for (const ScriptLine *line = lines->items; line < lines->items + lines->count; line++) {
        for (int i = 0; i < line->routine->output_count; i++) {
            if (line->y[i] != UNNUMBERED) {
                is_made[line->y[i]] = true;
            }
        }
    }
    return is_made;
}

Value *line_build(const ScriptLine *line, RoutineUse use, const Value *values) {
    Value *x = NEW_ARRAY(use.graph->arena, Value, line->input_count);
    for (int i = 0; i < line->input_count; i++) {
        x[i] = values[line->x[i]];
    }
    use.x = x;
    return routine_build(line->routine, use).y;
}
