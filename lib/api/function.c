#include "api/function.h"

#include "api/engine.h"
#include "api/registry.h"

#include <inttypes.h>

gtape_function *function_handle_new(Routine *routine, Handles inputs, Handles captures,
                                    const char *const *output_names) {
    gtape_context *context = routine->object.context;
    gtape_function *f = NEW_OBJECT(context, OBJECT_FUNCTION, gtape_function);
    Arena *arena = f->object.arena;
    f->routine = object_keep(f, routine);
    Tensor *specs = NEW_ARRAY(context->scratch, Tensor, inputs.count + captures.count);
    for (int i = 0; i < inputs.count + captures.count; i++) {
        gtape_tensor *tensor = object_keep(f, i < inputs.count ? inputs.items[i] : captures.items[i - inputs.count]);
        specs[i] = (Tensor){tensor->value.type, tensor->value.shape, NULL};
        PUSH(arena, i < inputs.count ? &f->inputs : &f->captures, tensor);
        if (tensor->is_variable) {
            PUSH(arena, &f->variables, tensor);
        }
    }
    const Tensor *const *outputs = engine_infer(routine, specs, inputs.count + captures.count);
    for (int i = 0; i < routine->output_count; i++) {
        const Tensor *spec = outputs[i] ? outputs[i] : &(Tensor){TYPE_NONE, UNKNOWN_SHAPE, NULL};
        PUSH(arena, &f->outputs, object_keep(f, handle_new(context, spec, output_names[i])));
    }
    return f;
}

Routine *function_bind(const gtape_function *function, Handles *x) {
    add_operands(function->object.context, x, function->captures.items, function->captures.count,
                 "a tensor that the function captured");
    return function->is_model ? with_registered_rules(function->routine, NULL, x) : function->routine;
}

static void find_listed(gtape_context *context, const gtape_function *function, int list, int index,
                        gtape_tensor **tensor) {
    require_handle(context, function, OBJECT_FUNCTION, "the function");
    require_pointer(context, tensor, "the place for the tensor");
    if (list != GTAPE_INPUTS && list != GTAPE_OUTPUTS && list != GTAPE_VARIABLES) {
        MISUSE(context, "the list %d is none of GTAPE_INPUTS, GTAPE_OUTPUTS and GTAPE_VARIABLES", list);
    }
    const Handles *listed = list == GTAPE_INPUTS    ? &function->inputs
                            : list == GTAPE_OUTPUTS ? &function->outputs
                                                    : &function->variables;
    *tensor = index >= 0 && index < listed->count ? object_hold(listed->items[index]) : NULL;
}

int gtape_list(gtape_context *context, gtape_function *function, int list, int index, gtape_tensor **tensor) {
    RETURN_STATUS_OF(context, find_listed(context, function, list, index, tensor));
}

static void require_counts(gtape_context *context, const gtape_function *function, int input_count, int output_count) {
    require_handle(context, function, OBJECT_FUNCTION, "the function");
    if (input_count != function->inputs.count || output_count != function->outputs.count) {
        MISUSE(context, "the function's counts of inputs and outputs are %d and %d, and the call's are %d and %d",
               function->inputs.count, function->outputs.count, input_count, output_count);
    }
}

static void call(gtape_context *context, const gtape_function *function, gtape_tensor *const *inputs, int input_count,
                 gtape_tensor **outputs, int output_count) {
    Arena *arena = context->scratch;
    Handles x = {0};
    require_counts(context, function, input_count, output_count);
    require_array(context, outputs, output_count, "outputs");
    add_operands(context, &x, inputs, input_count, "an input");
    for (int i = 0; i < input_count; i++) {
        const gtape_tensor *declared = function->inputs.items[i];
        const Tensor *given = &inputs[i]->value;
        if (given->type != declared->value.type || !shape_compatible(&given->shape, &declared->value.shape)) {
            fail(arena, "the input '%s' is %s, and is given %s", declared->name, spec_text(arena, &declared->value),
                 spec_text(arena, given));
        }
    }
    Routine *routine = function_bind(function, &x);
    hand_out(outputs, apply_routine(routine, with_variables_read(context, x)), output_count);
}

int gtape_call(gtape_context *context, gtape_function *function, gtape_tensor *const *inputs, int input_count,
               gtape_tensor **outputs, int output_count) {
    RETURN_STATUS_OF(context, call(context, function, inputs, input_count, outputs, output_count));
}

/* Makes an input on the caller's memory. The buffer's size settles the first unknown axis. */
static Tensor borrowed(gtape_context *context, const gtape_tensor *declared, const void *data, int64_t size) {
    Tensor input = {declared->value.type, declared->value.shape, (void *)(size ? data : "")};
    for (int axis = 0; axis < input.shape.rank; axis++) {
        if (input.shape.dims[axis] == UNKNOWN) {
            input.shape.dims[axis] = 1;
            const int64_t row_bytes = shape_count(&input.shape) * type_size(input.type);
            input.shape.dims[axis] = row_bytes > 0 ? max_i64(size, 0) / row_bytes : UNKNOWN;
            break;
        }
    }
    if (!shape_is_known(&input.shape)) {
        MISUSE(context, "the input '%s' is %s, which its size does not settle; use gtape_call, or trace that call",
               declared->name, spec_text(context->scratch, &declared->value));
    }
    require_buffer(context, &input, data, size, declared->name);
    require_sound_elements(context, &input, declared->name);
    return input;
}

/* A result may be one of the inputs, and the caller may have given that input's buffer for an earlier result too. Such
 * a result is copied before any buffer is written. */
static const Tensor *apart_from_inputs(Arena *arena, const Tensor *result, const Tensor *inputs, int input_count) {
    for (int i = 0; i < input_count; i++) {
        if (result->data == inputs[i].data) {
            return tensor_copy(arena, result);
        }
    }
    return result;
}

static void run(gtape_context *context, const gtape_function *function, const void *const *inputs,
                const int64_t *input_sizes, int input_count, void *const *outputs, const int64_t *output_sizes,
                int output_count) {
    Arena *arena = context->scratch;
    if (context->trace) {
        MISUSE(context, "a trace has no buffers to run on; use gtape_call");
    }
    require_counts(context, function, input_count, output_count);
    require_array(context, inputs, input_count, "inputs");
    require_array(context, input_sizes, input_count, "input_sizes");
    require_array(context, outputs, output_count, "outputs");
    require_array(context, output_sizes, output_count, "output_sizes");
    Handles x = {CLONE_ARRAY(arena, gtape_tensor *, function->inputs.items, input_count), input_count, input_count};
    Routine *routine = function_bind(function, &x);
    Tensor *values = tensor_values(arena, x);
    for (int i = 0; i < input_count; i++) {
        values[i] = borrowed(context, x.items[i], inputs[i], input_sizes[i]);
    }
    const Tensor **results =
        CLONE_ARRAY(arena, const Tensor *, engine_run(routine, values, x.count, next_nonce(context)), output_count);
    for (int i = 0; i < output_count; i++) {
        const char *name = function->outputs.items[i]->name;
        if (results[i]) {
            require_buffer(context, results[i], outputs[i], output_sizes[i], name);
            results[i] = apart_from_inputs(arena, results[i], values, input_count);
        } else if (output_sizes[i] != 0) {
            MISUSE(context, "the output '%s' is NULL, and its buffer has %" PRId64 " bytes", name, output_sizes[i]);
        }
    }
    for (int i = 0; i < output_count; i++) {
        if (output_sizes[i] > 0) {
            memcpy(outputs[i], results[i]->data, output_sizes[i]);
        }
    }
}

int gtape_run(gtape_context *context, gtape_function *function, const void *const *inputs, const int64_t *input_sizes,
              int input_count, void *const *outputs, const int64_t *output_sizes, int output_count) {
    RETURN_STATUS_OF(context,
                     run(context, function, inputs, input_sizes, input_count, outputs, output_sizes, output_count));
}
