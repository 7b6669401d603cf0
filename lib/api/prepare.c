/* gtape_prepare makes a function of a part of a model. lib/session finds that part, and this file gives it handles. */
#include "api/attributes.h"
#include "api/function.h"
#include "api/model.h"
#include "api/part.h"

static Subgraph find_subgraph(const ModelRoutine *self, const Model *model, const char *inputs, const char *outputs,
                              const char *wrt) {
    Arena *arena = self->routine.object.arena;
    const Strings output_names = names_read(arena, outputs, "outputs");
    const Strings input_names = names_read(arena, inputs, "inputs");
    const SubgraphRequest request = {inputs ? &input_names : NULL, outputs ? &output_names : NULL,
                                     names_read(arena, wrt, "wrt")};
    return subgraph_find(arena, self->routine.object.context->scratch, model, &request);
}

static Handles input_handles(gtape_context *context, const Subgraph *subgraph) {
    Handles handles = {0};
    for (int i = 0; i < subgraph->inputs.count; i++) {
        const SubgraphInput *input = &subgraph->inputs.items[i];
        PUSH(context->scratch, &handles, handle_new(context, &input->declared, input->name));
    }
    return handles;
}

static void declare_arguments(ModelRoutine *self, Handles arguments) {
    for (int i = 0; i < arguments.count; i++) {
        const Tensor *value = &arguments.items[i]->value;
        PUSH(self->routine.object.arena, &self->declared, (Tensor){value->type, value->shape, NULL});
    }
}

static Strings result_names(Arena *arena, const Subgraph *subgraph) {
    Strings names = {0};
    for (int i = 0; i < subgraph->outputs.count; i++) {
        PUSH(arena, &names, subgraph->outputs.items[i].key);
    }
    for (int i = 0; i < subgraph->sources.count; i++) {
        PUSH(arena, &names, formatted(arena, GRADIENT_PREFIX "%s", subgraph->sources.items[i].key));
    }
    return names;
}

static void prepare(gtape_context *context, gtape_model *model, const char *inputs, const char *outputs,
                    const char *wrt, gtape_function **place) {
    require_handle(context, model, OBJECT_MODEL, "the model");
    require_pointer(context, place, "the place for the function");
    ModelRoutine *self = NEW_ROUTINE(context, ModelRoutine, build_model_part, 0);
    object_keep(self, model);
    self->subgraph = find_subgraph(self, model->model, inputs, outputs, wrt);
    const Handles parameters = input_handles(context, &self->subgraph);
    const Handles variables = model_variable_handles(model, self->subgraph.variables);
    declare_arguments(self, parameters);
    declare_arguments(self, variables);
    const Strings names = result_names(context->scratch, &self->subgraph);
    self->routine.output_count = names.count;
    gtape_function *function = function_handle_new(&self->routine, parameters, variables, names.items);
    function->is_model = function->object.pins_model = true;
    function->graphdef_version = model->model->graphdef_version;
    function->gradient_count = self->subgraph.sources.count;
    if (self->subgraph.assigns) {
        warn(context->scratch, "%s assigns to its variables, and that lasts only to the end of each call",
             model->model->source);
    }
    *place = object_hold(function);
}

int gtape_prepare(gtape_context *context, gtape_model *model, const char *inputs, const char *outputs, const char *wrt,
                  gtape_function **function) {
    RETURN_STATUS_OF(context, prepare(context, model, inputs, outputs, wrt, function));
}
