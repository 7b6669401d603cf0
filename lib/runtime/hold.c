#include "runtime/hold.h"

void run_hold(ControlStep *step) {
    Holds *holds = step->runtime->holds;
    const uint64_t key[] = {(uintptr_t)step->node, arena_context(step->arena)->trip};
    const Tensor *given = holds ? host_tensor(step->runtime, step->x[0]) : NULL;
    if (holds && holds->is_recording) {
        table_store(holds->arena, &holds->tensors, arena_copy(holds->arena, key, sizeof key), sizeof key,
                    tensor_copy(holds->arena, given));
    }
    const Tensor *held = holds ? table_find(&holds->tensors, key, sizeof key) : NULL;
    const bool fits = held && shape_equal(&held->shape, &given->shape);
    step->y[0] = fits ? datum_borrowing(step->runtime, held) : datum_hold(step->x[0]);
}
