#include "cmd/gtape/commands.h"
#include "ops/catalog.h"

#include <stdlib.h>

static int by_name(const void *a, const void *b) {
    return strcmp((*(const Op *const *)a)->name, (*(const Op *const *)b)->name);
}

void command_ops(const Invocation *call) {
    static const char *const kinds[] = {[OP_KIND_DIFFERENTIABLE] = "differentiable",
                                        [OP_KIND_CONSTANT] = "constant",
                                        [OP_KIND_FORWARD_ONLY] = "forward-only"};
    const int count = call->catalog->ops.count;
    const Op **ops = CLONE_ARRAY(call->arena, const Op *, call->catalog->ops.items, count);
    qsort(ops, count, sizeof(const Op *), by_name);
    for (int i = 0; i < count; i++) {
        if (!(ops[i]->flags & OP_INTERNAL)) {
            sink_print(call->sink, "%s\t%s\n", ops[i]->name, kinds[op_kind(ops[i])]);
        }
    }
}
