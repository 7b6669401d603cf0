/* A trace keeps every operation, and ends as a function. */
#include "api/attributes.h"
#include "api/engine.h"
#include "api/function.h"
#include "api/script.h"
#include "api/tape.h"
#include "ops/formula.h"

/* A leaf is a tensor that no line makes. It is a literal, or else the routine's next input. */
typedef struct Leaf {
    int number;
    Tensor spec; /* It has data if the leaf is a literal. */
} Leaf;

typedef struct TraceRoutine {
    Routine routine;
    ScriptLines lines; /* They stand in reverse order. */
    VECTOR(Leaf) leaves;
    int number_count;
    const int *outputs;
} TraceRoutine;

static void build_trace(const Routine *routine, const RoutineUse *use) {
    const TraceRoutine *self = (const TraceRoutine *)routine;
    Graph *g = use->graph;
    Value *values = NEW_ARRAY(g->arena, Value, self->number_count);
    const Value *x = use->x;
    for (const Leaf *leaf = self->leaves.items; leaf < self->leaves.items + self->leaves.count; leaf++) {
        values[leaf->number] = leaf->spec.data ? graph_constant(g, &leaf->spec) : as_declared(g, *x++, &leaf->spec);
    }
    for (int at = self->lines.count - 1; at >= 0; at--) {
        const ScriptLine *line = &self->lines.items[at];
        RoutineUse inner = use_within(use, g, seed_within(use->random, at));
        inner.follows_trace = true;
        const Value *y = line_build(line, inner, values);
        for (int i = 0; i < line->routine->output_count; i++) {
            if (line->y[i] != UNNUMBERED) {
                values[line->y[i]] = y[i];
            }
        }
    }
    for (int i = 0; i < routine->output_count; i++) {
        use->is_absent[i] = self->outputs[i] == UNNUMBERED;
        use->y[i] = use->is_absent[i] ? scalar_of(g, TYPE_FLOAT32, 0) : with_identity(g, values[self->outputs[i]]);
    }
}

/* The placeholders have the first numbers. Any other leaf that is not a literal is a capture, and this returns those.
 */
static Handles add_leaves(TraceRoutine *self, const Handles *tensors, int placeholder_count) {
    Arena *arena = self->routine.object.arena;
    Arena *scratch = self->routine.object.context->scratch;
    const bool *is_made = made_by_lines(scratch, &self->lines, tensors->count);
    Handles captures = {0};
    for (int number = 0; number < tensors->count; number++) {
        gtape_tensor *tensor = tensors->items[number];
        if (is_made[number]) {
            continue;
        }
        const Leaf leaf = {number, is_literal_operand(tensor)
                                       ? *tensor_copy(arena, &tensor->value)
                                       : (Tensor){tensor->value.type, tensor->value.shape, NULL}};
        PUSH(arena, &self->leaves, leaf);
        key_add_tensor(&self->routine.key, &leaf.spec);
        if (number >= placeholder_count && !leaf.spec.data) {
            PUSH(scratch, &captures, tensor);
        }
    }
    return captures;
}

static gtape_function *function_of(const OpenTrace *trace, Handles outputs, const char *const *names) {
    TraceRoutine *self = NEW_ROUTINE(trace->object.context, TraceRoutine, build_trace, outputs.count);
    ScriptWriter writer = {&self->routine};
    script_number(&writer, trace->placeholders.items, trace->placeholders.count);
    self->outputs = script_number(&writer, outputs.items, outputs.count);
    routine_add_to_key(&self->routine, trace->operations.count);
    for (int at = trace->operations.count - 1; at >= 0; at--) {
        PUSH(self->routine.object.arena, &self->lines, script_line(&writer, trace->operations.items[at]));
    }
    self->number_count = writer.tensors.count;
    const Handles captures = add_leaves(self, &writer.tensors, trace->placeholders.count);
    return function_handle_new(engine_intern(&self->routine), trace->placeholders, captures, names);
}

static void begin_trace(gtape_context *context) {
    OpenTrace *trace = NEW_OBJECT(context, OBJECT_INNER, OpenTrace);
    trace->outer = context->trace;
    context->trace = object_hold(trace);
}

int gtape_trace_begin(gtape_context *context) {
    RETURN_STATUS_OF(context, begin_trace(context));
}

static OpenTrace *open_trace(gtape_context *context) {
    if (!context->trace) {
        MISUSE(context, "no trace is open; gtape_trace_begin opens one");
    }
    return context->trace;
}

static void add_placeholder(gtape_context *context, const char *name, Tensor spec, gtape_tensor **place) {
    OpenTrace *trace = open_trace(context);
    require_pointer(context, place, "the place for the tensor");
    gtape_tensor *tensor = handle_new(
        context, &spec, name && *name ? name : formatted(context->scratch, "x%d", trace->placeholders.count));
    tensor->trace = trace->object.serial;
    PUSH(trace->object.arena, &trace->placeholders, object_keep(trace, tensor));
    *place = object_hold(tensor);
}

int gtape_placeholder(gtape_context *context, const char *name, int type, const int64_t *dims, int rank,
                      gtape_tensor **tensor) {
    RETURN_STATUS_OF(context, add_placeholder(context, name, spec_given(context, type, dims, rank), tensor));
}

static Strings output_names(gtape_context *context, const char *text, int count) {
    Strings names = names_read(context->scratch, text, "names");
    while (!text && names.count < count) {
        PUSH(context->scratch, &names, formatted(context->scratch, "y%d", names.count));
    }
    if (names.count != count) {
        MISUSE(context, "the count of names is %d, and that of outputs is %d", names.count, count);
    }
    return names;
}

static void end_trace(gtape_context *context, const char *names, gtape_tensor *const *outputs, int output_count,
                      gtape_function **function) {
    const OpenTrace *trace = open_trace(context);
    require_array(context, outputs, output_count, "outputs");
    require_pointer(context, function, "the place for the function");
    for (int i = 0; i < output_count; i++) {
        if (outputs[i]) {
            require_operand(context, outputs[i], "an output");
        }
    }
    const Handles results = {(gtape_tensor **)outputs, output_count, output_count};
    *function = object_hold(function_of(trace, results, output_names(context, names, output_count).items));
}

static int try_to_end(gtape_context *context, const char *names, gtape_tensor *const *outputs, int output_count,
                      gtape_function **function) {
    RETURN_STATUS_OF(context, end_trace(context, names, outputs, output_count, function));
}

int gtape_trace_end(gtape_context *context, const char *names, gtape_tensor *const *outputs, int output_count,
                    gtape_function **function) {
    const int status = try_to_end(context, names, outputs, output_count, function);
    OpenTrace *trace = context ? context->trace : NULL;
    if (trace) {
        tapes_leave_trace(context);
        context->trace = trace->outer;
        object_release(trace);
    }
    return status;
}
