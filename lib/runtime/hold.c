#include "runtime/hold.h"

void run_hold(ControlStep *step) {
    Holds *holds = step->runtime->holds;
    const uint64_t key[] = {(uintptr_t)step->node, arena_context(step->arena)->iteration};
    const Tensor *given = holds ? host_tensor(step->runtime, step->x[0]) : NULL;
    if (holds && holds->is_recording) {
        hash_map_store(holds->arena, &holds->tensors, arena_copy(holds->arena, key, sizeof key), sizeof key,
                       tensor_copy(holds->arena, given));
    }
    const Tensor *held = holds ? hash_map_find(&holds->tensors, key, sizeof key) : NULL;
    const bool fits = held && shape_equal(&held->shape, &given->shape);
    step->y[0] = fits ? runtime_tensor_borrowing(step->runtime, held) : runtime_tensor_hold(step->x[0]);
}
