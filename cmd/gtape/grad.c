/* `gtape grad` computes a derivative of a model, or writes the graph that would compute it. */
#include "cmd/gtape/request.h"
#include "cmd/gtape/results.h"

/* Returns the name of an option that is given and that an emitted graph cannot serve, or NULL. */
static const char *option_for_values(const Options *o) {
    return o->each.count           ? "--each"
           : o->check_numerics     ? "--check-numerics"
           : o->dump == DUMP_STEPS ? "--dump steps"
                                   : NULL;
}

/* If nothing is fed and no option decides, the model does: see GOAL_EITHER. */
static Goal chosen_goal(const Invocation *call) {
    const Options *o = call->options;
    const Format format = requested_format(call);
    if (o->emit == EMIT_GRAPH || (!o->emit && is_graph_format(format))) {
        return GOAL_GRAPH;
    }
    return o->emit || format || o->feeds.count || option_for_values(o) ? GOAL_VALUES : GOAL_EITHER;
}

static Derivative chosen_derivative(const Options *o) {
    return o->jvp.count   ? DERIVATIVE_JVP
           : o->hvp.count ? DERIVATIVE_HVP
           : o->jacobian  ? DERIVATIVE_JACOBIAN
           : o->hessian   ? DERIVATIVE_HESSIAN
                          : DERIVATIVE_GRADIENT;
}

static void check_options(const Invocation *call, Goal goal) {
    const Options *o = call->options;
    const Format format = requested_format(call);
    if ((o->jvp.count > 0) + (o->hvp.count > 0) + (o->order > 1) + o->jacobian + o->hessian > 1) {
        fail(call->arena, "--jvp, --hvp, --order, --jacobian and --hessian exclude each other");
    }
    if ((o->jvp.count || o->jacobian) && o->grad_ys.count) {
        fail(call->arena, "--jvp and --jacobian take no --grad-ys");
    }
    if (goal == GOAL_GRAPH && format && !is_graph_format(format)) {
        fail(call->arena, "--emit graph writes pb, pbtxt or dot, and a format for values was asked for");
    }
    if (goal == GOAL_GRAPH && option_for_values(o)) {
        fail(call->arena, "%s is for values, and cannot be emitted as a graph", option_for_values(o));
    }
}

void command_grad(const Invocation *call) {
    Request request = request_from_options(call);
    request.goal = chosen_goal(call);
    request.derivative = chosen_derivative(call->options);
    check_options(call, request.goal);
    const Session *session = session_build(call->arena, open_model(call, call->options->operands.items[0]), &request);
    if (session->goal == GOAL_GRAPH) {
        write_graph(call, session);
    } else {
        write_values(call, session);
    }
}
