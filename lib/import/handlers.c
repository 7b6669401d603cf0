/* Which handler takes a node, and which ops none does. */
#include "import/importer.h"

static const Handler *const tables[] = {plain_handlers, variable_handlers, array_handlers, function_handlers,
                                        frame_handlers};

const Handler *handler_for(const Model *model, const Pb__Node *def) {
    for (int i = 0; i < LENGTH(tables); i++) {
        for (const Handler *handler = tables[i]; handler->op; handler++) {
            if (*handler->op == *def->op && same(handler->op, def->op)) {
                return handler;
            }
        }
    }
    return table_get(&model->functions, def->op)   ? &call_handler
           : catalog_find(model->catalog, def->op) ? &ordinary_handler
                                                   : NULL;
}

const char *structural_op(int index, OpKind *kind) {
    for (int i = 0; i < LENGTH(tables); i++) {
        for (const Handler *handler = tables[i]; handler->op; handler++) {
            if (!handler->is_in_catalog && index-- == 0) {
                *kind = handler->kind;
                return handler->op;
            }
        }
    }
    return NULL;
}

typedef struct Survey {
    const Model *model;
    Table seen; /* nodes by their address, and ops by their name */
    VECTOR(Pb__Node **) pending;
    VECTOR(const Body *) bodies; /* of those */
    Strings ops;
} Survey;

static void visit(Survey *s, const Body *body, const char *name) {
    const int node = body_edge(s->model, body, name).node;
    if (node >= 0 && !table_find(&s->seen, &body->nodes[node], sizeof(Pb__Node *))) {
        table_store(s->model->arena, &s->seen, &body->nodes[node], sizeof(Pb__Node *), body);
        PUSH(s->model->arena, &s->pending, &body->nodes[node]);
        PUSH(s->model->arena, &s->bodies, body);
    }
}

static void visit_function(Survey *s, const char *name) {
    const Body *body = model_function(s->model, name);
    for (size_t i = 0; body && i < body->function->n_ret + body->function->n_control_ret; i++) {
        const Pb__Function *f = body->function;
        visit(s, body, (i < f->n_ret ? f->ret[i] : f->control_ret[i - f->n_ret])->value);
    }
}

static void survey_node(Survey *s, const Body *body, const Pb__Node *def) {
    const Handler *handler = handler_for(s->model, def);
    if (!handler && !table_get(&s->seen, def->op)) {
        table_put(s->model->arena, &s->seen, def->op, def);
        PUSH(s->model->arena, &s->ops, def->op);
    }
    const bool prints = same(def->op, "Assert") || starts_with(def->op, "Print");
    for (size_t i = 0; i < def->n_input; i++) {
        if (!prints || *def->input[i] == '^' || (i == 0 && !same(def->op, "PrintV2"))) {
            visit(s, body, def->input[i]);
        }
    }
    visit_function(s, def->op);
    for (size_t i = 0; handler && i < def->n_attr; i++) {
        const Pb__Attr *value = def->attr[i]->value;
        if (value && value->value_case == PB__ATTR__VALUE_FUNC) {
            visit_function(s, value->func->name);
        }
        for (size_t j = 0; value && value->value_case == PB__ATTR__VALUE_LIST && j < value->list->n_func; j++) {
            visit_function(s, value->list->func[j]->name);
        }
    }
}

Strings unsupported_ops(const Model *model, const Ports *outputs) {
    Survey s = {model};
    const Ports inputs = model->signature ? model_inputs(model, true) : (Ports){0};
    for (int i = 0; i < inputs.count; i++) { /* what lies before a signature's input does not matter */
        table_store(model->arena, &s.seen, &model->top->body->nodes[inputs.items[i].tensor.node], sizeof(Pb__Node *),
                    model);
    }
    for (int i = 0; i < outputs->count; i++) {
        visit(&s, model->top->body, endpoint_node(outputs->items[i].tensor)->name);
    }
    while (s.pending.count > 0) {
        const Pb__Node *def = *s.pending.items[--s.pending.count];
        survey_node(&s, s.bodies.items[--s.bodies.count], def);
    }
    sort_strings(&s.ops);
    return s.ops;
}
