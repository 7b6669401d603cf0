#include "autodiff/singularities.h"

#include "graph/flow.h"
#include "ops/formula.h"
#include "ops/list.h"

Singularities *singularities_new(Graph *graph) {
    return CLONE(graph->arena, Singularities, (&(Singularities){graph, .order = 1}));
}

void singularities_add_walk(Singularities *s, Values targets, Values sources, const Value *gradients, bool is_again) {
    Arena *arena = s->graph->arena;
    Values *witnesses = is_again ? &s->lower_derivatives : &s->targets;
    for (int i = 0; i < targets.count; i++) {
        PUSH(arena, witnesses, targets.items[i]);
    }
    for (int i = 0; i < sources.count; i++) {
        PUSH(arena, &s->sources, sources.items[i]);
        if (gradients[i]) {
            PUSH(arena, &s->derivatives, gradients[i]);
        }
    }
}

void singularities_add_function(Singularities *s, Node *flow, int function, const Singularities *inner) {
    Graph *g = s->graph;
    for (int i = 0; i < inner->sites.count; i++) {
        SingularSite site = inner->sites.items[i];
        const Origin *outer = set_origin(g->arena, site.origin);
        const DType type = site.count->type;
        site.count = flow_keep(flow, function, site.count);
        if (is_loop(flow)) {
            Value counts = APPLY_WITH(g, "TensorListStack", ATTRS(TYPE_ATTR("element_dtype", type)), site.count,
                                      shape_constant(g, &SCALAR_SHAPE));
            site.count = reduced(g, "Sum", counts, int_scalar(g, 0));
        }
        set_origin(g->arena, outer);
        PUSH(g->arena, &s->sites, site);
    }
}
