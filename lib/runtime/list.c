#include "runtime/list.h"

#include <string.h>

/* A list that is this many changes behind gets an array of its own. Otherwise, reading two distant versions in turn
 * would undo and redo all the changes between them each time. */
enum { FARTHEST_UNDO = 64 };

static RuntimeTensor *new_slots(Runtime *runtime, int64_t capacity, const RuntimeTensor *from, int64_t count) {
    RuntimeTensor *slots = runtime_tensor_new(runtime, ON_HOST, TYPE_UINT64, &SHAPE(capacity));
    memset(slot_items(slots), 0, capacity * sizeof(RuntimeTensor *));
    if (count > 0) {
        memcpy(slot_items(slots), slot_items(from), count * sizeof(RuntimeTensor *));
    }
    return slots;
}

static RuntimeTensor *bare_list(Runtime *runtime, const Shape *element_shape, int64_t length) {
    RuntimeTensor *list = runtime_tensor_borrowing(runtime, &(Tensor){TYPE_VARIANT, *element_shape, NULL});
    list->length = length;
    return list;
}

RuntimeTensor *list_new(Runtime *runtime, const Shape *element_shape, int64_t length) {
    RuntimeTensor *list = bare_list(runtime, element_shape, length);
    list->slots = new_slots(runtime, length + 1, NULL, 0);
    return list;
}

/* Moves the array from one version of a list to a neighbouring version, which differs by `item` at `index`. */
static void hand_over(RuntimeTensor *from, RuntimeTensor *to, int64_t index, RuntimeTensor *item) {
    RuntimeTensor **slot = &slot_items(from->slots)[index];
    to->slots = from->slots;
    to->base = to->item = NULL;
    from->slots = NULL;
    from->base = runtime_tensor_hold(to);
    from->index = index;
    from->item = *slot;
    *slot = item;
}

/* Gives a list an array of its own. Of several changes to one element, the one nearest to this version counts. */
static void detach(Runtime *runtime, RuntimeTensor *list) {
    RuntimeTensor *slots = new_slots(runtime, list->length + 1, NULL, 0);
    RuntimeTensor **items = slot_items(slots);
    RuntimeTensor *const unset = slots; /* This sentinel marks an element that is known to be NULL. */
    const RuntimeTensor *at = list;
    for (; at->base; at = at->base) {
        if (at->index < list->length && !items[at->index]) {
            items[at->index] = at->item ? at->item : unset;
        }
    }
    for (int64_t i = 0; i < list->length; i++) {
        items[i] = runtime_tensor_hold(items[i] == unset ? NULL
                                       : items[i]        ? items[i]
                                       : i < at->length  ? slot_items(at->slots)[i]
                                                         : NULL);
    }
    runtime_tensor_release(runtime, list->item);
    runtime_tensor_release(runtime, list->base);
    list->slots = slots;
    list->base = list->item = NULL;
}

RuntimeTensor *const *list_items(Runtime *runtime, RuntimeTensor *list) {
    RuntimeTensor *path[FARTHEST_UNDO];
    int count = 0;
    for (RuntimeTensor *at = list; at->base && count < FARTHEST_UNDO; at = at->base) {
        path[count++] = at;
    }
    if (count == FARTHEST_UNDO) {
        detach(runtime, list);
    }
    for (int i = count - 1; i >= 0 && !list->slots; i--) {
        RuntimeTensor *owner = path[i]->base;
        hand_over(owner, path[i], path[i]->index, path[i]->item);
        runtime_tensor_release(runtime, owner);
    }
    return slot_items(list->slots);
}

static void change(Runtime *runtime, RuntimeTensor **list, int64_t index, RuntimeTensor *item, int64_t length) {
    RuntimeTensor *old = *list;
    list_items(runtime, old);
    if (length >= old->slots->tensor.shape.dims[0]) {
        RuntimeTensor *larger = new_slots(runtime, 2 * length, old->slots, old->length);
        runtime_tensor_release(runtime, old->slots);
        old->slots = larger;
    }
    *list = bare_list(runtime, &old->tensor.shape, length);
    hand_over(old, *list, index, item);
    runtime_tensor_release(runtime, old);
}

void list_put(Runtime *runtime, RuntimeTensor **list, int64_t index, RuntimeTensor *item) {
    change(runtime, list, index, item, max_i64((*list)->length, index + 1));
}

void list_resize(Runtime *runtime, RuntimeTensor **list, int64_t length) {
    if (length > (*list)->length) {
        list_put(runtime, list, length - 1, NULL);
    }
    while ((*list)->length > length) {
        change(runtime, list, (*list)->length - 1, NULL, (*list)->length - 1);
    }
}
