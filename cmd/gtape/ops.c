#include "cmd/gtape/commands.h"
#include "tensorflow/import/import.h"

void command_ops(const Invocation *call) {
    static const char *const kinds[] = {[OP_KIND_DIFFERENTIABLE] = "differentiable",
                                        [OP_KIND_CONSTANT] = "constant",
                                        [OP_KIND_FORWARD_ONLY] = "forward-only"};
    Strings lines = {0};
    for (int i = 0; i < call->catalog->ops.count; i++) {
        const Op *op = call->catalog->ops.items[i];
        if (!(op->flags & OP_INTERNAL)) {
            PUSH(call->arena, &lines, formatted(call->arena, "%s\t%s\n", op->name, kinds[op_kind(op)]));
        }
    }
    OpKind kind = OP_KIND_CONSTANT;
    for (int i = 0; structural_op(i, &kind); i++) {
        PUSH(call->arena, &lines, formatted(call->arena, "%s\t%s\n", structural_op(i, &kind), kinds[kind]));
    }
    sort_strings(&lines);
    for (int i = 0; i < lines.count; i++) {
        sink_puts(call->sink, lines.items[i]);
    }
}
