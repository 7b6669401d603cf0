#include "api/part.h"

void build_model_part(const Routine *routine, const RoutineUse *use) {
    const ModelRoutine *self = (const ModelRoutine *)routine;
    Graph *g = use->graph;
    Value *arguments = NEW_ARRAY(g->arena, Value, self->declared.count);
    for (int i = 0; i < self->declared.count; i++) {
        arguments[i] = as_declared(g, use->x[i], &self->declared.items[i]);
    }
    const SubgraphCall call = {g, arguments, use->is_emitted, use->rules, tape_options_of(routine, use), use->upstream};
    const Values results = subgraph_build(&self->subgraph, &call);
    for (int i = 0; i < results.count; i++) {
        use->y[i] = with_identity(g, results.items[i]);
    }
}
