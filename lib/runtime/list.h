/* Tensor lists, implemented as persistent arrays: they behave as immutable values, but are changed in place. A change
 * makes a new version that takes over the array of elements, and the old version keeps only the difference. Reading an
 * old version undoes the changes since. Using the versions in order, forwards or backwards, therefore takes constant
 * time for each. */
#ifndef GTAPE_RUNTIME_LIST_H
#define GTAPE_RUNTIME_LIST_H

#include "runtime/runtime.h"

/* Makes a list in which no element is set yet. */
RuntimeTensor *list_new(Runtime *runtime, const Shape *element_shape, int64_t length);

/* Returns the elements. The array is valid only until the next call of a function in this header. */
RuntimeTensor *const *list_items(Runtime *runtime, RuntimeTensor *list);

/* Both replace the caller's reference in *list with a reference to the changed list. `list_put` lengthens the list if
 * it must, and takes over the caller's reference to `item`, which may be NULL. */
void list_put(Runtime *runtime, RuntimeTensor **list, int64_t index, RuntimeTensor *item);
void list_resize(Runtime *runtime, RuntimeTensor **list, int64_t length);

#endif
