/* Lists that are values, yet change in place. A change gives a new list that takes over the array of elements, and
 * the old one becomes a note of what differs. Reading an old list undoes the changes since, so using lists in order,
 * forwards or back, costs a constant for each step. */
#ifndef GTAPE_RUNTIME_LIST_H
#define GTAPE_RUNTIME_LIST_H

#include "runtime/runtime.h"

/* No element is set. */
RuntimeTensor *list_new(Runtime *runtime, const Shape *element_shape, int64_t length);

/* The elements, until the next call here. */
RuntimeTensor *const *list_items(Runtime *runtime, RuntimeTensor *list);

/* Both replace the caller's hold on *list with one on the changed list. `list_put` lengthens the list if it must, and
 * takes over the caller's hold on `item`, which may be NULL. */
void list_put(Runtime *runtime, RuntimeTensor **list, int64_t index, RuntimeTensor *item);
void list_resize(Runtime *runtime, RuntimeTensor **list, int64_t length);

#endif
