#include "runtime/control.h"

#include "runtime/hold.h"
#include "runtime/list.h"
#include "runtime/liveness.h"
#include "runtime/program.h"

#include <inttypes.h>

ControlStep *control_step_new(Arena *arena, Runtime *runtime, const Node *n, const bool *needed_outputs) {
    ControlStep *step = NEW(arena, ControlStep);
    *step =
        (ControlStep){arena, runtime, n, NEW_ARRAY(arena, Datum *, n->x_count), NEW_ARRAY(arena, Datum *, n->y_count)};
    if (n->flow) {
        step->calls = NEW_ARRAY(arena, Call, n->flow->function_count);
        step->state = NEW_ARRAY(arena, Datum *, n->x_count);
        step->live_results = flow_liveness(arena, n, needed_outputs).results;
    }
    if (is_loop(n)) {
        step->totals = totals_find(arena, runtime, n, step->live_results);
        step->factors = NEW_ARRAY(arena, Datum *, step->totals.factors.count);
    }
    return step;
}

Datum *datum_of_integer(Runtime *runtime, int64_t number) {
    Datum *datum = datum_new(runtime, ON_HOST, TYPE_INT32, &SCALAR_SHAPE);
    *(int32_t *)datum->tensor.data = (int32_t)number;
    return datum;
}

static void compile(const ControlStep *step, const Function *f, const bool *live, Call *callee) {
    Values parameters = {0};
    Values results = {0};
    for (int i = 0; i < f->parameters.count; i++) {
        if (f->parameters.items[i]) {
            PUSH(step->arena, &parameters, f->parameters.items[i]);
        }
    }
    for (int i = 0; i < f->results.count; i++) {
        if (!live || live[i]) {
            PUSH(step->arena, &results, f->results.items[i]);
        }
    }
    const bool is_condition = !live;
    for (int i = 0; !is_condition && i < step->totals.factors.count; i++) {
        PUSH(step->arena, &results, step->totals.factors.items[i]);
    }
    *callee = (Call){step->node,
                     program_new(step->arena, step->runtime, f->graph, &parameters, &results),
                     parameters,
                     results,
                     NEW_ARRAY(step->arena, Datum *, parameters.count),
                     NEW_ARRAY(step->arena, Datum *, results.count)};
}

/* Returns the live results and then the totals' factors, held by the caller. `live` is NULL for a condition. */
static Datum **call(const ControlStep *step, int function, const bool *live, Datum *const *inputs) {
    const Function *f = &step->node->flow->functions[function];
    Call *callee = &step->calls[function];
    if (!callee->program) {
        compile(step, f, live, callee);
    }
    for (int i = 0, count = 0; i < f->parameters.count; i++) {
        if (f->parameters.items[i]) {
            callee->arguments[count++] = inputs[i];
        }
    }
    program_execute(callee->program, callee->arguments, callee->result_data);
    if (step->runtime->watcher.watch) {
        step->runtime->watcher.watch(step->runtime->watcher.argument, callee);
    }
    return callee->result_data;
}

static int64_t only_integer(const ControlStep *step, Datum *datum) {
    const Tensor *tensor = host_tensor(step->runtime, datum);
    if (tensor_count(tensor) != 1) {
        fail(step->arena, "its condition has the shape %s, and must be one value",
             shape_text(step->arena, &tensor->shape));
    }
    return tensor->type == TYPE_BOOL ? *(const bool *)tensor->data : tensor_integer(tensor, 0);
}

static void run_branch(ControlStep *step) {
    const int last = step->node->flow->function_count - 1;
    const int64_t selector = only_integer(step, step->x[0]);
    const int64_t chosen = step->x[0]->tensor.type == TYPE_BOOL ? !selector
                           : selector < 0                       ? last
                                                                : least(selector, last);
    Datum **results = call(step, (int)chosen, step->live_results, step->x);
    for (int i = 0; i < step->node->y_count; i++) {
        step->y[i] = step->live_results[i] ? *results++ : NULL;
    }
}

static bool goes_on(const ControlStep *step) {
    Datum *condition = *call(step, LOOP_CONDITION, NULL, step->state);
    const bool holds = only_integer(step, condition);
    datum_release(step->runtime, condition);
    return holds;
}

static void release_all(Runtime *runtime, Datum **data, int count) {
    for (int i = 0; i < count; i++) {
        datum_release(runtime, data[i]);
        data[i] = NULL;
    }
}

static void run_trip(ControlStep *step) {
    const int carried = step->node->flow->carried;
    Datum **results = call(step, LOOP_BODY, step->live_results, step->state);
    for (int i = 0; i + 1 < step->node->y_count; i++) {
        Datum *result = step->live_results[i] ? *results++ : NULL;
        if (result && i < carried) {
            datum_release(step->runtime, step->state[i]);
            step->state[i] = result;
        } else if (result) {
            list_put(step->runtime, &step->y[i + 1], step->y[i + 1]->length, result);
        }
    }
    const int factor_count = step->totals.factors.count;
    for (int i = 0; i < factor_count; i++) {
        step->factors[i] = results[i];
    }
    totals_add(&step->totals, step->factors, step->state);
    release_all(step->runtime, step->factors, factor_count);
}

static void run_loop(ControlStep *step) {
    const Node *n = step->node;
    const int carried = n->flow->carried;
    Context *context = arena_context(step->arena);
    const uint64_t outer_trip = context->trip;
    const int64_t limit = least(context->settings.max_iterations, INT32_MAX);
    for (int i = 0; i < n->x_count; i++) {
        step->state[i] = i < carried ? datum_hold(step->x[i]) : step->x[i];
    }
    for (int i = carried + 1; i < n->y_count; i++) {
        step->y[i] = list_new(step->runtime, &UNKNOWN_SHAPE, 0);
    }
    int64_t trips = 0;
    for (;; trips++) {
        context->trip = (outer_trip + 1) * UINT64_C(0x9E3779B97F4A7C15) + (uint64_t)trips;
        if (!goes_on(step)) {
            break;
        }
        if (trips == limit) {
            fail(step->arena, "the loop has not ended after %" PRId64 " trips; max_iterations raises that limit",
                 limit);
        }
        run_trip(step);
    }
    totals_settle(&step->totals, step->state);
    context->trip = outer_trip;
    for (int i = 0; i < carried; i++) {
        step->y[i] = step->state[i];
        step->state[i] = NULL;
    }
    step->y[carried] = datum_of_integer(step->runtime, trips);
}

void control_run(ControlStep *step) {
    const Origin *outer = blame(step->arena, step->node->origin);
    switch (step->node->op->variant) {
    case CONTROL_LOOP:
        run_loop(step);
        break;
    case CONTROL_BRANCH:
        run_branch(step);
        break;
    case CONTROL_HOLD:
        run_hold(step);
        break;
    default:
        run_list_op(step);
    }
    blame(step->arena, outer);
}

void control_recover(ControlStep *step) {
    const Node *n = step->node;
    release_all(step->runtime, step->x, n->x_count);
    release_all(step->runtime, step->y, n->y_count);
    release_all(step->runtime, step->state, n->op->variant == CONTROL_LOOP ? n->flow->carried : 0);
    release_all(step->runtime, step->factors, step->totals.factors.count);
    totals_recover(&step->totals);
    for (int i = 0; n->flow && i < n->flow->function_count; i++) {
        if (step->calls[i].program) {
            program_recover(step->calls[i].program);
        }
    }
}
