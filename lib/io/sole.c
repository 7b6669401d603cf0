#include "io/sole.h"

#include "base/text.h"

const NamedTensor *sole_result(Arena *arena, const NamedTensors *results, const char *format, bool may_be_empty) {
    enum { NAMES_SHOWN = 8 };
    if (results->count != 1) {
        Strings names = {0};
        for (int i = 0; i < results->count; i++) {
            PUSH(arena, &names, results->items[i].name);
        }
        fail(arena, "%s holds one result, and there are %d (%s); ask for one, or use npz or json", format,
             results->count, joined(arena, &names, NAMES_SHOWN));
    }
    const Tensor *tensor = results->items->tensor;
    if (!type_in(tensor->type, PLAIN_DATA) || (tensor_count(tensor) == 0 && !may_be_empty)) {
        fail(arena, "'%s' is %s %s, and has no numbers for %s to hold", results->items->name, type_name(tensor->type),
             shape_text(arena, &tensor->shape), format);
    }
    return results->items;
}
