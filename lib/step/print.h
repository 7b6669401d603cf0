/* Prints steps as text for people to read. The same steps always give the same text.
 *
 *     b0: input float32[6]
 *     b2: output float32[2]
 *     0: map from "norm" (Sum)
 *         v0: float32 = LOAD b0[2,3]{1,2}
 *         v1: float32 = MUL v0, v0
 *         b2[2,3]{1,0} = sum v1
 *
 * The buffers that the steps use come first. A view is written as its buffer and its shape, then its strides in braces
 * unless it is dense, then its offset after a plus sign unless that is 0. */
#ifndef GTAPE_STEP_PRINT_H
#define GTAPE_STEP_PRINT_H

#include "base/text.h"
#include "step/layout.h"
#include "step/lowering.h"

/* With a `layout`, the buffers show where they lie. With their `launches`, the steps left to the host are marked.
 * Either may be NULL. Constants are read, so they must still be in the host's memory. */
void steps_print(Text *text, const Lowering *l, const MemoryLayout *layout, const Launch *launches);

void print_view(Text *text, View view);

#endif
