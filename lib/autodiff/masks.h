/* Follows masks backwards. An element that a mask discards has a gradient of zero at every point nearby, so it does no
 * harm however singular its ops are. A zero that the numbers made is no mask. */
#ifndef GTAPE_AUTODIFF_MASKS_H
#define GTAPE_AUTODIFF_MASKS_H

#include "autodiff/walk.h"

/* Returns by value id a tensor of the value's type and shape, which is zero where a mask discards the value. An entry
 * is NULL if no such mask is known. Only the values that are marked in `is_asked` are sure to get theirs. */
const Value *mask_supports(const Activity *activity, const bool *is_asked);

/* Whether a mask might discard some value that came through a product, or another op that mixes elements. */
bool may_discard(const Activity *activity);

/* Whether each element of a node's output comes from the elements of its inputs in the same place. */
bool is_elementwise(const Node *n);

#endif
