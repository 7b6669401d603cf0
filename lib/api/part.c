#include "api/part.h"

#include "autodiff/derivatives.h"
#include "ops/formula.h"

Values ports_imported(Importer *importer, Arena *arena, const ModelPorts *ports) {
    Values values = {0};
    for (int i = 0; i < ports->count; i++) {
        PUSH(arena, &values, importer_value(importer, ports->items[i].tensor));
    }
    return values;
}

static Value upstream_for(const Use *use, const char *name, Value target) {
    Graph *g = use->graph;
    if (!type_in(target->type, TRAINABLE)) {
        return NULL;
    }
    Value ones = filled_like(g, target, 1);
    if (use->upstream) {
        ones = APPLY_WITH(g, "PlaceholderWithDefault", ATTRS(SHAPE_ATTR("shape", target->shape)), ones);
        PUSH(g->arena, use->upstream, (Labelled){name, ones});
    }
    return ones;
}

void build_model_part(const Routine *routine, const Use *use) {
    const ModelRoutine *self = (const ModelRoutine *)routine;
    Graph *g = use->graph;
    const bool is_computed = g->catalog != routine->object.context->stock_catalog;
    Importer *importer =
        importer_new(self->model, g, &(ImportOptions){.is_computed = is_computed, .rules = use->rules});
    for (int i = 0; i < self->cuts.count; i++) {
        importer_cut_to_value(importer, self->cuts.items[i], as_declared(g, use->x[i], &self->forms.items[i]));
    }
    for (int i = 0; i < self->sources.count; i++) {
        importer_isolate(importer, self->sources.items[i].tensor);
    }
    Tape tape = {g, ports_imported(importer, g->arena, &self->outputs), .options = tape_options_of(routine)};
    tape.sources = ports_imported(importer, g->arena, &self->sources);
    Value *upstream = NEW_ARRAY(g->arena, Value, tape.targets.count);
    for (int i = 0; i < tape.targets.count; i++) {
        use->y[i] = renamed(g, tape.targets.items[i]);
        upstream[i] = tape.sources.count ? upstream_for(use, self->outputs.items[i].name, tape.targets.items[i]) : NULL;
    }
    const Value *gradients = tape.sources.count ? derive_gradients(&tape, upstream, 1) : NULL;
    for (int i = 0; i < tape.sources.count; i++) {
        use->y[tape.targets.count + i] = renamed(g, gradients[i]);
    }
}
