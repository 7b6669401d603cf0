/* Epilogue fusion turns a matmul whose result is only added to something, such as a bias, into a matmul with that as
 * its third input. This saves a pass over memory. */
#include "passes/passes.h"

typedef struct BufferFacts {
    Step *producer; /* This is the last step that writes the buffer. */
    int at;         /* This is the position of that step. */
    int reads;
} BufferFacts;

static bool is_addition(const Step *step) {
    return step->kind == STEP_MAP && step->input_count == 2 && step->map.length == 3 &&
           step->map.code[2].scalar == SCALAR_ADD && view_is_whole(*step->outputs);
}

/* Replaces `sum` by a matmul with an epilogue, if its input `side` comes from a suitable matmul. It declines if a map
 * computes the other input, since fusing that map into the addition avoids storing it at all. */
static bool absorb(Arena *arena, const BufferFacts *facts, Step *sum, int side) {
    const BufferFacts *of_matmul = &facts[sum->inputs[side].buffer->id];
    const Step *matmul = of_matmul->producer;
    View epilogue = sum->inputs[!side];
    const BufferFacts *of_epilogue = &facts[epilogue.buffer->id];
    if (!matmul || matmul->kind != STEP_MATMUL || has_matmul_epilogue(matmul) || of_matmul->reads > 1 ||
        !view_is_whole(sum->inputs[side]) || sum->inputs[side].buffer->kind != BUFFER_SCRATCH ||
        (of_epilogue->producer && of_epilogue->producer->kind == STEP_MAP)) {
        return false;
    }
    const Shape *shape = matmul->outputs->shape;
    if (!view_reshape(arena, &epilogue, shape) ||
        (size_from_end(shape, 1) > 1 && epilogue.strides[shape->rank - 1] != 1)) {
        return false;
    }
    const View inputs[] = {matmul->inputs[0], matmul->inputs[1], epilogue};
    const View output = view_whole(arena, sum->outputs->buffer, shape);
    *sum = (Step){STEP_MATMUL,
                  LENGTH(inputs),
                  1,
                  matmul->origin,
                  CLONE_ARRAY(arena, View, inputs, LENGTH(inputs)),
                  CLONE(arena, View, &output)};
    return true;
}

void fuse_matmul_epilogues(Lowering *l) {
    Arena *scratch = arena_child(l->arena);
    BufferFacts *facts = NEW_ARRAY(scratch, BufferFacts, l->buffers.count);
    for (int at = 0; at < l->steps.count; at++) {
        Step *step = l->steps.items[at];
        for (int i = 0; i < step->input_count; i++) {
            facts[step->inputs[i].buffer->id].reads++;
        }
        for (int i = 0; i < step->output_count; i++) {
            facts[step->outputs[i].buffer->id].producer = step;
            facts[step->outputs[i].buffer->id].at = at;
        }
    }
    for (int at = 0; at < l->steps.count; at++) {
        Step *step = l->steps.items[at];
        if (is_addition(step)) {
            /* If both inputs are matmuls, the later one is tried first, since it has to move less far. */
            const int later = facts[step->inputs[1].buffer->id].at > facts[step->inputs[0].buffer->id].at;
            if (!absorb(l->arena, facts, step, later)) {
                absorb(l->arena, facts, step, !later);
            }
        }
    }
    arena_free(scratch);
    prune_steps(l);
}
