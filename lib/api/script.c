#include "api/script.h"

bool scribe_knows(const Scribe *scribe, const gtape_tensor *tensor) {
    return tensor && entry_for(&scribe->numbers, tensor);
}

const int *scribe_recall(Scribe *scribe, gtape_tensor *const *tensors, int count) {
    int *numbers = NEW_ARRAY(scribe->routine->object.arena, int, count);
    for (int i = 0; i < count; i++) {
        const int *known = tensors[i] ? entry_for(&scribe->numbers, tensors[i]) : NULL;
        numbers[i] = known ? *known : UNNUMBERED;
    }
    routine_note(scribe->routine, count);
    text_append(&scribe->routine->key, numbers, count * sizeof(int));
    return numbers;
}

const int *scribe_number(Scribe *scribe, gtape_tensor *const *tensors, int count) {
    Arena *scratch = scribe->routine->object.context->scratch;
    for (int i = 0; i < count; i++) {
        if (tensors[i] && !scribe_knows(scribe, tensors[i])) {
            enter_for(scratch, &scribe->numbers, tensors[i], CLONE(scratch, int, &scribe->tensors.count));
            PUSH(scratch, &scribe->tensors, tensors[i]);
        }
    }
    return scribe_recall(scribe, tensors, count);
}

ScriptLine scribe_line(Scribe *scribe, const Operation *operation) {
    ScriptLine line = {routine_add_part(scribe->routine, operation->routine), operation->x.count};
    line.y = scribe_recall(scribe, operation->y, operation->routine->output_count);
    line.x = scribe_number(scribe, operation->x.items, operation->x.count);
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

Value *line_build(const ScriptLine *line, Use use, const Value *values) {
    Value *x = NEW_ARRAY(use.graph->arena, Value, line->input_count);
    for (int i = 0; i < line->input_count; i++) {
        x[i] = values[line->x[i]];
    }
    use.x = x;
    return routine_build(line->routine, use).y;
}
