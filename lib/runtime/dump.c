#include "runtime/dump.h"

#include "graph/print.h"
#include "step/notation.h"
#include "step/print.h"

#include <inttypes.h>

void dump_graph(const Runtime *runtime, const Graph *graph, const Values *outputs) {
    Text text = {.arena = arena_child(runtime->arena)};
    graph_print(&text, graph, outputs);
    runtime->dump.on_graph(runtime->dump.argument, text_string(&text));
    arena_free(text.arena);
}

static void print_stage_input(Text *text, Value value, const Tensor *tensor, const Buffer *buffer) {
    text_print(text, "takes %%%d as ", value->id);
    if (buffer) {
        text_print(text, "b%d", buffer->id);
        print_shape(text, &tensor->shape);
    } else {
        text_print(text, "the constant ");
        print_elements(text, tensor);
    }
    text_print(text, "\n");
}

void dump_plan(const StageCall *call, const LoweredStage *lowered, const MemoryLayout *layout, const Launch *launches) {
    const Runtime *runtime = call->runtime;
    const Stage *stage = call->stage;
    Text text = {.arena = arena_child(runtime->arena)};
    text_print(&text, "plan for stage %d%s: arena of %" PRId64 " bytes", (int)(stage - call->staging->stages.items),
               call->is_nested ? " of a loop or a branch" : "", layout->arena_bytes);
    if (layout->block_bytes > 0) {
        text_print(&text, ", block of %" PRId64 " bytes", layout->block_bytes);
    }
    text_print(&text, "\n");
    for (int i = 0; i < stage->inputs.count; i++) {
        print_stage_input(&text, stage->inputs.items[i].value, &call->inputs[i]->tensor, lowered->inputs[i]);
    }
    for (int i = 0; i < stage->outputs.count; i++) {
        text_print(&text, "gives %%%d as ", stage->outputs.items[i]->id);
        const Forwarded forwarded = lowered->forwarded[i];
        if (forwarded.shape) {
            text_print(&text, "b%d", lowered->inputs[forwarded.input]->id);
            print_shape(&text, forwarded.shape);
        } else {
            print_view(&text, lowered->outputs[i]);
        }
        text_print(&text, "\n");
    }
    steps_print(&text, &lowered->lowering, layout, launches);
    runtime->dump.on_plan(runtime->dump.argument, text_string(&text));
    arena_free(text.arena);
}
