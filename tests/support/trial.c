#include "tests/support/trial.h"

#include "autodiff/derivatives.h"
#include "io/values.h"
#include "kernels/cpu/cpu.h"
#include "ops/formula.h"
#include "runtime/program.h"
#include "session/formats.h"
#include "tensorflow/export/export.h"
#include "tests/support/specimen.h"

#include <math.h>
#include <stdlib.h>

/* So few nodes that most values cross from one piece to another. */
enum { SMALL_CHUNK = 7 };

/* So short a step rarely crosses a kink. Rounding then leaves differences about eight digits. */
static const double STEP = 0x1p-25;
static const double DIFFERENCE_TOLERANCE = 2e-6;

const Tensor *random_tensor(DType type, const Shape *shape, double low, double high, int seed) {
    const char *spelling = formatted(test_arena, "random:%.17g..%.17g", low, high);
    return values_read(test_arena, spelling, &(Recipient){"a test's input", type, *shape, seed}).items->tensor;
}

static Program *compile(const Graph *g, Values inputs, Values outputs, Device *device, PlanStyle style) {
    return program_new(test_arena, runtime_new(test_arena, device, style), g, &inputs, &outputs);
}

static Device *tuned_device(Isa isa, int threads) {
    arena_context(test_arena)->settings.threads = threads;
    return tests_use_gpu() ? test_gpu() : cpu_device(test_arena, isa);
}

const Tensor *const *evaluate(const Graph *g, Values inputs, const Tensor *const *values, Values outputs) {
    return program_run(compile(g, inputs, outputs, tuned_device(cpu_widest_isa(), 2), PLAN_TUNED), values);
}

const Tensor *evaluate_one(const Graph *g, Value output) {
    return *evaluate(g, (Values){0}, NULL, (Values){&output, 1, 1});
}

/* A subject with its derivatives. The loss is the sum of (y + 0.3)^2 / 2, so that every rule is differentiated by
 * its upstream gradient too. */
typedef struct Trial {
    Tape tape;
    Values inputs;
    Values outputs;
    Values upstream;
    Values tangents;
    Values results; /* the outputs, then from each index below a value for each source or target */
    int gradients;
    int second_derivatives;
    int forward_derivatives;
} Trial;

static int add_results(Trial *t, const Value *values, int count) {
    for (int i = 0; i < count; i++) {
        PUSH(test_arena, &t->results, values[i]);
    }
    return t->results.count - count;
}

static const char *input_name(int input) {
    return formatted(test_arena, "x%d", input);
}

static Values inputs_for(Graph *g, const Tensors *given, Shape (*declare)(const Shape *actual)) {
    Values inputs = {0};
    for (int i = 0; i < given->count; i++) {
        const Shape shape = declare ? declare(&given->items[i]->shape) : given->items[i]->shape;
        PUSH(test_arena, &inputs, graph_input(g, given->items[i]->type, &shape));
        inputs.items[i]->node->name = input_name(i);
    }
    return inputs;
}

static void set_origin_to_subject(const Subject *subject) {
    set_origin(test_arena, CLONE(test_arena, Origin, (&(Origin){"subject", subject->name, PASS_FORWARD})));
}

static Trial begin_trial(const Subject *subject, Shape (*declare)(const Shape *actual)) {
    Graph *g = graph_new(test_arena, test_catalog);
    Trial t = {.tape.graph = g, .inputs = inputs_for(g, &subject->inputs, declare)};
    for (int i = 0; i < subject->inputs.count; i++) {
        const Tensor *given = subject->inputs.items[i];
        Value input = t.inputs.items[i];
        if (type_in(input->type, TRAINABLE)) {
            PUSH(test_arena, &t.tape.sources, input);
            PUSH(test_arena, &t.tangents, graph_constant(g, random_tensor(given->type, &given->shape, -1, 1, -1 - i)));
        }
    }
    set_origin_to_subject(subject);
    t.outputs = subject->build(g, t.inputs.items, subject->recipe);
    for (int i = 0; i < t.outputs.count; i++) {
        if (type_in(t.outputs.items[i]->type, TRAINABLE)) {
            PUSH(test_arena, &t.tape.targets, t.outputs.items[i]);
            PUSH(test_arena, &t.upstream, plus(g, t.outputs.items[i], 0.3));
        }
    }
    add_results(&t, t.outputs.items, t.outputs.count);
    t.gradients = add_results(&t, derive_gradients(&t.tape, t.upstream.items, 1), t.tape.sources.count);
    t.second_derivatives =
        add_results(&t, derive_hvp(&t.tape, t.upstream.items, t.tangents.items), t.tape.sources.count);
    t.forward_derivatives = add_results(&t, derive_jvp(&t.tape, t.tangents.items), t.tape.targets.count);
    return t;
}

static double coarsest_rounding(DType type) {
    return type == TYPE_BFLOAT16                     ? 0x1p-7
           : type == TYPE_FLOAT16                    ? 0x1p-10
           : type == TYPE_FLOAT32 && tests_use_gpu() ? 0x1p-21 /* another maths library */
                                                     : 0;
}

static void compare_results(const Subject *subject, const Trial *t, const Tensor *const *got,
                            const Tensor *const *expected, double tolerance, const char *how) {
    for (int i = 0; i < t->results.count; i++) {
        const char *kind = i < t->gradients             ? "output"
                           : i < t->second_derivatives  ? "gradient"
                           : i < t->forward_derivatives ? "hvp"
                                                        : "jvp";
        assert_close(got[i], expected[i], fmax(tolerance, coarsest_rounding(expected[i]->type)), 1,
                     formatted(test_arena, "%s, %s, result %d (%s)", subject->name, how, i, kind));
    }
}

/* The second run is captured as a graph, and the third replays that. */
static void check_on_gpu(const Subject *subject, const Trial *t, const Tensor *const *expected, double tolerance) {
    Program *program = compile(t->tape.graph, t->inputs, t->results, test_gpu(), PLAN_TUNED);
    const Tensor *const *results = program_run(program, subject->inputs.items);
    compare_results(subject, t, results, expected, tolerance, "on the GPU");
    Tensors first = {0};
    for (int i = 0; i < t->results.count; i++) {
        PUSH(test_arena, &first, tensor_copy(test_arena, results[i]));
    }
    program_run(program, subject->inputs.items);
    results = program_run(program, subject->inputs.items);
    for (int i = 0; i < t->results.count; i++) {
        assert_close(results[i], first.items[i], 0, 0, formatted(test_arena, "%s, result %d again", subject->name, i));
    }
}

void check_tuned_against_plain(const Subject *subject, double tolerance) {
    const Trial t = begin_trial(subject, NULL);
    Program *plain = compile(t.tape.graph, t.inputs, t.results, cpu_plain_device(test_arena), PLAN_PLAIN);
    const Tensor *const *expected = program_run(plain, subject->inputs.items);
    if (tests_use_gpu()) {
        check_on_gpu(subject, &t, expected, tolerance);
        return;
    }
    for (Isa isa = ISA_BASELINE; isa <= cpu_widest_isa(); isa++) {
        for (int threads = 1; threads <= 3; threads += 2) {
            Program *tuned = compile(t.tape.graph, t.inputs, t.results, tuned_device(isa, threads), PLAN_TUNED);
            program_run(tuned, subject->inputs.items); /* the second run finds the arena dirty */
            compare_results(subject, &t, program_run(tuned, subject->inputs.items), expected, tolerance,
                            formatted(test_arena, "instruction set %d on %d threads", isa, threads));
        }
    }
    Runtime *runtime = runtime_new(test_arena, tuned_device(cpu_widest_isa(), 1), PLAN_TUNED);
    runtime->chunk_nodes = SMALL_CHUNK;
    Program *pieced = program_new(test_arena, runtime, t.tape.graph, &t.inputs, &t.results);
    compare_results(subject, &t, program_run(pieced, subject->inputs.items), expected, tolerance, "in pieces");
    runtime = runtime_new(test_arena, tuned_device(cpu_widest_isa(), 1), PLAN_TUNED);
    runtime->eagerness = EAGERLY;
    Program *sliced = program_new(test_arena, runtime, t.tape.graph, &t.inputs, &t.results);
    compare_results(subject, &t, program_run(sliced, subject->inputs.items), expected, tolerance, "eagerly");
}

typedef struct LimitedRun {
    const Subject *subject;
    const Trial *trial;
    Device *device;
    Runtime *runtime;
    const Tensor *const *results;
} LimitedRun;

static void run_twice(void *argument) {
    LimitedRun *run = argument;
    const Trial *t = run->trial;
    run->runtime = runtime_new(test_arena, run->device, PLAN_TUNED);
    Program *program = program_new(test_arena, run->runtime, t->tape.graph, &t->inputs, &t->results);
    program_run(program, run->subject->inputs.items);
    run->results = program_run(program, run->subject->inputs.items);
}

/* False if the limit is refused. */
static bool check_under_limit(LimitedRun *run, int64_t limit, const Tensor *const *expected, double tolerance) {
    Context *context = arena_context(test_arena);
    const int64_t usual = context->settings.memory_limit;
    context->settings.memory_limit = limit;
    const bool has_run = attempt(context, run_twice, run);
    context->settings.memory_limit = usual;
    if (has_run) {
        ck_assert_int_le(run->runtime->held_bytes, limit);
        compare_results(run->subject, run->trial, run->results, expected, tolerance,
                        formatted(test_arena, "in %s", byte_size_text(test_arena, (double)limit)));
    }
    return has_run;
}

static int64_t stated_need(const char *message) {
    static const char opening[] = "the computation needs ";
    ck_assert_msg(glob_matches("the computation needs *B of memory, and memory_limit is *B", message), "%s", message);
    char *unit = NULL;
    const double number = strtod(message + strlen(opening), &unit);
    return (int64_t)ceil(number * (starts_with(unit, " MiB") ? 0x1p20 : starts_with(unit, " KiB") ? 0x1p10 : 1));
}

static double squeeze(const Subject *subject, const Trial *t, double tolerance, bool may_slice) {
    LimitedRun run = {subject, t, tuned_device(cpu_widest_isa(), 2)};
    if (!may_slice) {
        run.device->kernels[STEP_BATCH_TILES] = NULL;
    }
    run_twice(&run);
    const Tensor *const *expected = run.results;
    const int64_t unlimited = run.runtime->held_bytes;
    int64_t refused = unlimited - 1;
    while (check_under_limit(&run, refused, expected, tolerance)) {
        refused = run.runtime->held_bytes - 1;
    }
    const int64_t need = stated_need(arena_context(test_arena)->message);
    ck_assert_int_gt(need, refused);
    ck_assert_msg(check_under_limit(&run, need, expected, tolerance), "%s", arena_context(test_arena)->message);
    return (double)need / (double)unlimited;
}

double check_under_memory_limits(const Subject *subject, double tolerance) {
    Trial t = begin_trial(subject, NULL);
    set_origin(test_arena, NULL);
    squeeze(subject, &t, tolerance, true);
    t.results.count = t.second_derivatives;
    return squeeze(subject, &t, tolerance, false);
}

/* a + factor * b, times scale */
static const Tensor *combined(const Tensor *a, double factor, const Tensor *b, double scale) {
    Tensor *sum = tensor_new(test_arena, a->type, &a->shape);
    for (int64_t i = 0, count = tensor_count(a); i < count; i++) {
        const Number x = tensor_get(a, i);
        const Number y = tensor_get(b, i);
        tensor_set(sum, i, (Number){(x.real + factor * y.real) * scale, (x.imaginary + factor * y.imaginary) * scale});
    }
    return sum;
}

static Tensors results_at(const Subject *subject, const Trial *t, Program *program, double step) {
    Tensors moved = {0};
    for (int i = 0, source = 0; i < subject->inputs.count; i++) {
        const Tensor *x = subject->inputs.items[i];
        PUSH(test_arena, &moved,
             type_in(x->type, TRAINABLE) ? combined(x, step, t->tangents.items[source++]->known, 1) : x);
    }
    const Tensor *const *results = program_run(program, moved.items);
    Tensors kept = {0};
    for (int i = 0; i < t->results.count; i++) {
        PUSH(test_arena, &kept, tensor_copy(test_arena, results[i]));
    }
    return kept;
}

/* Adds the real inner product of (a + shift) and b to `sum`, and the squares of its terms to `spread`. */
static void add_inner_product(const Tensor *a, double shift, const Tensor *b, double *sum, double *spread) {
    for (int64_t i = 0, count = tensor_count(a); i < count; i++) {
        const double term =
            (tensor_real(a, i) + shift) * tensor_real(b, i) + tensor_get(a, i).imaginary * tensor_get(b, i).imaginary;
        *sum += term;
        *spread += term * term;
    }
}

void check_against_differences(const Subject *subject) {
    const Trial t = begin_trial(subject, NULL);
    Program *program = compile(t.tape.graph, t.inputs, t.results, tuned_device(cpu_widest_isa(), 2), PLAN_TUNED);
    const Tensors here = results_at(subject, &t, program, 0);
    const Tensors ahead = results_at(subject, &t, program, STEP);
    const Tensors behind = results_at(subject, &t, program, -STEP);
    double by_differences = 0;
    double by_gradients = 0;
    double spread = 1;
    for (int i = 0, target = 0; i < t.outputs.count; i++) {
        if (type_in(here.items[i]->type, TRAINABLE)) {
            const Tensor *change = combined(ahead.items[i], -1, behind.items[i], 0.5 / STEP);
            assert_close(here.items[t.forward_derivatives + target++], change, DIFFERENCE_TOLERANCE, 1,
                         formatted(test_arena, "%s, jvp of output %d", subject->name, i));
            add_inner_product(here.items[i], 0.3, change, &by_differences, &spread);
        }
    }
    for (int i = 0; i < t.tape.sources.count; i++) {
        const int at = t.gradients + i;
        ck_assert_msg(shape_equal(&here.items[at]->shape, t.tangents.items[i]->shape),
                      "%s: gradient %d has the wrong shape", subject->name, i);
        add_inner_product(here.items[at], 0, t.tangents.items[i]->known, &by_gradients, &spread);
        assert_close(here.items[t.second_derivatives + i], combined(ahead.items[at], -1, behind.items[at], 0.5 / STEP),
                     DIFFERENCE_TOLERANCE, 1, formatted(test_arena, "%s, hvp for source %d", subject->name, i));
    }
    ck_assert_msg(fabs(by_gradients - by_differences) <= DIFFERENCE_TOLERANCE * sqrt(spread),
                  "%s: the loss changes by %.12g, and its gradients say %.12g", subject->name, by_differences,
                  by_gradients);
}

static Shape without_sizes(const Shape *actual) {
    return shape_of_rank(test_arena, actual->rank);
}

static Shape without_rank(const Shape *actual) {
    return UNKNOWN_SHAPE;
}

/* A graph that was written and opened again. */
typedef struct Emitted {
    const Pb__Graph *message;
    Bytes bytes;
    const Model *model;
    const char *scope; /* of the results */
    int input_count;
    int result_count;
} Emitted;

static Emitted emit(const Subject *subject, Graph *g, Values inputs, Values results, const char *scope) {
    Export request = {.graph = g, .scope = scope};
    for (int i = 0; i < inputs.count; i++) {
        PUSH(test_arena, &request.outputs, (Labelled){input_name(i), inputs.items[i]});
    }
    for (int i = 0; i < results.count; i++) {
        PUSH(test_arena, &request.results, (Labelled){formatted(test_arena, "%d", i), results.items[i]});
    }
    const Pb__Graph *message = export_graph(&request);
    uint8_t *packed = arena_array(test_arena, pb__graph__get_packed_size(message), 1);
    const Bytes bytes = {packed, pb__graph__pack(message, packed)};
    return (Emitted){message, bytes,        model_from_bytes(test_arena, test_catalog, bytes, subject->name),
                     scope,   inputs.count, results.count};
}

static Values imported_results(Importer *importer, const Emitted *e) {
    Values results = {0};
    for (int i = 0; i < e->result_count; i++) {
        PUSH(test_arena, &results,
             importer_value(importer, model_find(e->model, formatted(test_arena, "%s/%d", e->scope, i), "result")));
    }
    return results;
}

static const Tensor *const *run_emitted(const Emitted *e, const Tensor *const *values) {
    Graph *g = graph_new(test_arena, test_catalog);
    Importer *importer = importer_new(e->model, g, &(ImportOptions){0});
    Values inputs = {0};
    for (int i = 0; i < e->input_count; i++) {
        PUSH(test_arena, &inputs, importer_value(importer, model_find(e->model, input_name(i), "input")));
    }
    return evaluate(g, inputs, values, imported_results(importer, e));
}

static void check_no_absent_ops(const Subject *subject, const Pb__Graph *message) {
    for (size_t i = 0; i < message->n_node; i++) {
        const Op *op = catalog_find(test_catalog, message->node[i]->op);
        ck_assert_msg(!op || !(op->flags & OP_IS_ABSENT), "%s: TensorFlow cannot run %s", subject->name,
                      message->node[i]->op);
    }
}

static void keep_for_tensorflow(const Subject *subject, const Emitted *e, const Tensor *const *results,
                                const char *how) {
    Specimen specimen = {formatted(test_arena, "%s, %s", subject->name, how), e->bytes};
    for (int i = 0; i < e->input_count; i++) {
        PUSH(test_arena, &specimen.feeds, (NamedTensor){input_name(i), subject->inputs.items[i]});
    }
    for (int i = 0; i < e->result_count; i++) {
        PUSH(test_arena, &specimen.results, (NamedTensor){formatted(test_arena, "%s/%d", e->scope, i), results[i]});
    }
    keep_specimen(&specimen);
}

void check_emitted_graph(const Subject *subject, Hiding hiding, double tolerance) {
    static const struct {
        Shape (*declare)(const Shape *actual);
        const char *how;
    } ways[] = {[HIDE_NOTHING] = {NULL, "emitted"},
                [HIDE_SIZES] = {without_sizes, "emitted without sizes"},
                [HIDE_RANKS] = {without_rank, "emitted without ranks"}};
    const Trial vague = begin_trial(subject, ways[hiding].declare);
    const Emitted emitted = emit(subject, vague.tape.graph, vague.inputs, vague.results, "gradients");
    check_no_absent_ops(subject, emitted.message);
    const Trial exact = begin_trial(subject, NULL);
    const Tensor *const *expected = evaluate(exact.tape.graph, exact.inputs, subject->inputs.items, exact.results);
    compare_results(subject, &exact, run_emitted(&emitted, subject->inputs.items), expected, tolerance,
                    ways[hiding].how);
    keep_for_tensorflow(subject, &emitted, expected, ways[hiding].how);
}

static DType wide_type(DType type) {
    return type_in(type, FLOATS) ? TYPE_FLOAT64 : type_in(type, COMPLEXES) ? TYPE_COMPLEX128 : type;
}

static const Tensor *wide_tensor(const Tensor *tensor) {
    return tensor_converted(test_arena, tensor, wide_type(tensor->type), "a test's tensor");
}

static Values build_widened(Graph *g, const Value *inputs, const void *recipe) {
    const Emitted *e = recipe;
    Importer *importer = importer_new(e->model, g, &(ImportOptions){.widens = true});
    for (int i = 0; i < e->input_count; i++) {
        importer_cut_to_value(importer, model_find(e->model, input_name(i), "input"), inputs[i]);
    }
    return imported_results(importer, e);
}

/* Narrow floats that come from integers alone, such as a resizing's positions or a random draw, round no input. */
static void check_never_rounded(const Subject *subject, const Trial *t) {
    const Graph *g = t->tape.graph;
    bool *is_rounded = NEW_ARRAY(test_arena, bool, g->value_count);
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *n = g->nodes.items[id];
        bool reads_wide = false;
        bool reads_rounded = false;
        for (int i = 0; i < n->x_count; i++) {
            reads_wide |= n->x[i]->type == TYPE_FLOAT64 || n->x[i]->type == TYPE_COMPLEX128;
            reads_rounded |= is_rounded[n->x[i]->id];
        }
        for (int i = 0; i < n->y_count; i++) {
            Value y = n->y[i];
            is_rounded[y->id] = y->inner ? is_rounded[y->inner->id]
                                         : !type_in(y->type, INTEGERS | BOOLEANS) &&
                                               (reads_rounded || (reads_wide && y->type != wide_type(y->type)));
        }
    }
    for (int i = 0; i < t->results.count; i++) {
        Value result = t->results.items[i];
        ck_assert_msg(result->type == wide_type(result->type) && !is_rounded[result->id],
                      "%s: result %d is not computed in float64", subject->name, i);
    }
}

/* gtape would run these in float64, so reading the graph back says nothing of them. */
static void check_no_narrow_ops(const Subject *subject, const Pb__Graph *message) {
    for (size_t i = 0; i < message->n_node; i++) {
        const Op *op = catalog_find(test_catalog, message->node[i]->op);
        ck_assert_msg(!op ||
                          !(strstr(op->takes, "float32") || strstr(op->gives, "float32") || op->flags & OP_IS_NARROW),
                      "%s: TensorFlow has no %s for float64", subject->name, message->node[i]->op);
    }
}

/* Its numbers follow its node's name, which in a widened graph goes to the cast after it. */
static bool has_stateful_draw(const Graph *g) {
    bool found = false;
    for (int id = 0; id < g->nodes.count; id++) {
        found |= g->nodes.items[id]->op->flags & OP_IS_RANDOM;
    }
    return found;
}

void check_widened(const Subject *subject, double tolerance) {
    Graph *g = graph_new(test_arena, test_catalog);
    const Values inputs = inputs_for(g, &subject->inputs, NULL);
    set_origin_to_subject(subject);
    const Emitted narrow = emit(subject, g, inputs, subject->build(g, inputs.items, subject->recipe), "forward");
    Subject wide = {subject->name, .build = build_widened, .recipe = &narrow};
    for (int i = 0; i < inputs.count; i++) {
        PUSH(test_arena, &wide.inputs, wide_tensor(subject->inputs.items[i]));
    }
    const Trial t = begin_trial(&wide, NULL);
    check_never_rounded(subject, &t);
    const Tensor *const *results = evaluate(t.tape.graph, t.inputs, wide.inputs.items, t.results);
    const Tensor *const *stored = run_emitted(&narrow, subject->inputs.items);
    for (int i = 0; i < t.outputs.count; i++) {
        assert_close(results[i], wide_tensor(stored[i]), fmax(tolerance, coarsest_rounding(stored[i]->type)), 1,
                     formatted(test_arena, "%s, widened, output %d", subject->name, i));
    }
    const Emitted backward = emit(subject, t.tape.graph, t.inputs, t.results, "results");
    check_no_narrow_ops(subject, backward.message);
    compare_results(subject, &t, run_emitted(&backward, wide.inputs.items), results,
                    has_stateful_draw(g) ? INFINITY : 1e-11, "widened and emitted");
    if (!has_stateful_draw(g)) {
        keep_for_tensorflow(&wide, &backward, results, "widened and emitted");
    }
}

typedef struct Misfit {
    const Subject *subject;
    Tensors inputs;
    Shape (*declare)(const Shape *actual); /* NULL only to build it, on the actual shapes */
} Misfit;

static void try_misfit(void *argument) {
    const Misfit *m = argument;
    Graph *g = graph_new(test_arena, test_catalog);
    const Values inputs = inputs_for(g, &m->inputs, m->declare);
    const Values outputs = m->subject->build(g, inputs.items, m->subject->recipe);
    if (m->declare) {
        program_run(compile(g, inputs, outputs, tuned_device(cpu_widest_isa(), 1), PLAN_TUNED), m->inputs.items);
    }
}

/* The input keeps its first elements. */
static void check_late_refusal(const Subject *subject, int input, const Shape *shape) {
    const Tensor *given = subject->inputs.items[input];
    Misfit m = {subject, subject->inputs};
    m.inputs.items = CLONE_ARRAY(test_arena, const Tensor *, m.inputs.items, m.inputs.count);
    m.inputs.items[input] = &(Tensor){given->type, *shape, given->data};
    Context *context = arena_context(test_arena);
    if (attempt(context, try_misfit, &m)) {
        return;
    }
    const char *complaint = formatted(test_arena, "%s", context->message);
    m.declare = shape->rank == given->shape.rank ? without_sizes : without_rank;
    ck_assert_msg(!attempt(context, try_misfit, &m), "%s runs when x%d turns out to be %s, though %s", subject->name,
                  input, shape_text(test_arena, shape), complaint);
}

void check_late_refusals(const Subject *subject) {
    for (int i = 0; i < subject->inputs.count; i++) {
        const Shape *actual = &subject->inputs.items[i]->shape;
        for (int axis = 0; axis < actual->rank && shape_count(actual) > 0; axis++) {
            Shape shape = *actual;
            shape.dims[axis] = 1;
            check_late_refusal(subject, i, &shape);
        }
        if (shape_count(actual) > 0) {
            Shape shape = actual->rank == 0 ? SHAPE(1) : SCALAR_SHAPE;
            shape_extend(test_arena, &shape, actual, 1, actual->rank);
            check_late_refusal(subject, i, &shape);
        }
    }
}
