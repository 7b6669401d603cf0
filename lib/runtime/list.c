#include "runtime/list.h"

#include <string.h>

/* A list this many changes behind gets an array of its own, or two that are read in turn would undo each other. */
enum { FARTHEST_UNDO = 64 };

static Datum *new_slots(Runtime *runtime, int64_t capacity, const Datum *from, int64_t count) {
    Datum *slots = datum_new(runtime, ON_HOST, TYPE_UINT64, &SHAPE(capacity));
    memset(slot_items(slots), 0, capacity * sizeof(Datum *));
    if (count > 0) {
        memcpy(slot_items(slots), slot_items(from), count * sizeof(Datum *));
    }
    return slots;
}

static Datum *bare_list(Runtime *runtime, const Shape *element_shape, int64_t length) {
    Datum *list = datum_borrowing(runtime, &(Tensor){TYPE_VARIANT, *element_shape, NULL});
    list->length = length;
    return list;
}

Datum *list_new(Runtime *runtime, const Shape *element_shape, int64_t length) {
    Datum *list = bare_list(runtime, element_shape, length);
    list->slots = new_slots(runtime, length + 1, NULL, 0);
    return list;
}

/* Hands the array from one list to its neighbour, which differs by `item` at `index`. */
static void hand_over(Datum *from, Datum *to, int64_t index, Datum *item) {
    Datum **slot = &slot_items(from->slots)[index];
    to->slots = from->slots;
    to->base = to->item = NULL;
    from->slots = NULL;
    from->base = datum_hold(to);
    from->index = index;
    from->item = *slot;
    *slot = item;
}

/* Gives a list an array of its own. The change nearest to the list decides each element. */
static void detach(Runtime *runtime, Datum *list) {
    Datum *slots = new_slots(runtime, list->length + 1, NULL, 0);
    Datum **items = slot_items(slots);
    Datum *const unset = slots; /* marks an element that is known to be NULL */
    const Datum *at = list;
    for (; at->base; at = at->base) {
        if (at->index < list->length && !items[at->index]) {
            items[at->index] = at->item ? at->item : unset;
        }
    }
    for (int64_t i = 0; i < list->length; i++) {
        items[i] = datum_hold(items[i] == unset ? NULL
                              : items[i]        ? items[i]
                              : i < at->length  ? slot_items(at->slots)[i]
                                                : NULL);
    }
    datum_release(runtime, list->item);
    datum_release(runtime, list->base);
    list->slots = slots;
    list->base = list->item = NULL;
}

Datum *const *list_items(Runtime *runtime, Datum *list) {
    Datum *path[FARTHEST_UNDO];
    int count = 0;
    for (Datum *at = list; at->base && count < FARTHEST_UNDO; at = at->base) {
        path[count++] = at;
    }
    if (count == FARTHEST_UNDO) {
        detach(runtime, list);
    }
    for (int i = count - 1; i >= 0 && !list->slots; i--) {
        Datum *owner = path[i]->base;
        hand_over(owner, path[i], path[i]->index, path[i]->item);
        datum_release(runtime, owner);
    }
    return slot_items(list->slots);
}

static void change(Runtime *runtime, Datum **list, int64_t index, Datum *item, int64_t length) {
    Datum *old = *list;
    list_items(runtime, old);
    if (length >= old->slots->tensor.shape.dims[0]) {
        Datum *larger = new_slots(runtime, 2 * length, old->slots, old->length);
        datum_release(runtime, old->slots);
        old->slots = larger;
    }
    *list = bare_list(runtime, &old->tensor.shape, length);
    hand_over(old, *list, index, item);
    datum_release(runtime, old);
}

void list_put(Runtime *runtime, Datum **list, int64_t index, Datum *item) {
    change(runtime, list, index, item, most((*list)->length, index + 1));
}

void list_resize(Runtime *runtime, Datum **list, int64_t length) {
    if (length > (*list)->length) {
        list_put(runtime, list, length - 1, NULL);
    }
    while ((*list)->length > length) {
        change(runtime, list, (*list)->length - 1, NULL, (*list)->length - 1);
    }
}
