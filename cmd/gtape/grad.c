#include "autodiff/derivatives.h"
#include "cmd/gtape/given.h"
#include "cmd/gtape/results.h"
#include "cmd/gtape/select.h"
#include "ops/formula.h"

typedef struct Grad {
    Job job;
    const Options *options;
    Choices asked;   /* by --wrt */
    Choices sources; /* those less the unconnected ones that are left out */
    Tape tape;
    LabelledValues upstream;
} Grad;

/* An option that only computing can serve; NULL if none is given. */
static const char *option_for_values(const Options *o) {
    return o->jacobian         ? "--jacobian"
           : o->hessian        ? "--hessian"
           : o->each.count     ? "--each"
           : o->check_numerics ? "--check-numerics"
                               : NULL;
}

static void check_options(const Invocation *call, bool wants_graph) {
    const Options *o = call->options;
    const Format format = requested_format(call);
    if ((o->jvp.count > 0) + (o->hvp.count > 0) + (o->order > 1) + o->jacobian + o->hessian > 1) {
        fail(call->arena, "--jvp, --hvp, --order, --jacobian and --hessian exclude each other");
    }
    if ((o->jvp.count || o->jacobian) && o->grad_ys.count) {
        fail(call->arena, "--jvp and --jacobian take no --grad-ys");
    }
    if (wants_graph && format && !is_graph_format(format)) {
        fail(call->arena, "--emit graph writes pb, pbtxt or dot, and a format for values was asked for");
    }
    if (wants_graph && option_for_values(o)) {
        fail(call->arena, "%s is for values, and cannot be emitted as a graph", option_for_values(o));
    }
}

static void apply_unconnected_policy(Grad *grad) {
    const Unconnected policy = grad->options->unconnected;
    const bool *connected = tape_connections(&grad->tape);
    Choices kept = {0};
    for (int i = 0; i < grad->sources.count; i++) {
        if (!connected[i] && grad->sources.items[i].is_named && policy <= UNCONNECTED_ERROR) {
            fail_as_unconnected(&grad->tape, &grad->sources.items[i], "--unconnected zero or none allows that");
        }
        if (connected[i] || policy != UNCONNECTED_NONE) {
            PUSH(grad->job.arena, &kept, grad->sources.items[i]);
        }
    }
    if (kept.count == 0) {
        warn(grad->job.arena, "the outputs depend on nothing in --wrt, so --unconnected none leaves no gradient");
    }
    grad->asked = grad->sources;
    grad->sources = kept;
    grad->tape.sources = values_of(grad->job.arena, &kept);
}

static Value *upstream_gradients(Grad *grad) {
    Job *job = &grad->job;
    Value *upstream = given_upstream(job);
    for (int i = 0; i < job->outputs.count; i++) {
        const Choice *output = &job->outputs.items[i];
        if (!upstream[i]) {
            warn_of_whole_softmax(job, output);
        }
        upstream[i] = upstream[i] ? upstream[i] : filled_like(job->graph, output->value, 1);
        if (job->kind == JOB_EMITS) {
            upstream[i] = APPLY_WITH(job->graph, "PlaceholderWithDefault",
                                     ATTRS(SHAPE_ATTR("shape", output->value->shape)), upstream[i]);
            PUSH(job->arena, &grad->upstream, (Labelled){output->key, upstream[i]});
        }
    }
    return upstream;
}

static Value *tangents(Grad *grad, const Strings *arguments, const char *option) {
    Job *job = &grad->job;
    Value *given = given_tangents(job, &grad->asked, arguments, option);
    for (int i = 0, asked = 0; i < grad->sources.count; i++) {
        while (!str_equal(grad->asked.items[asked].key, grad->sources.items[i].key)) {
            asked++;
        }
        given[i] = given[asked];
        if (!given[i]) {
            warn(job->arena, "%s has no tangent for '%s', so that is zero", option, grad->sources.items[i].key);
        }
    }
    return given;
}

static LabelledValues derive(Grad *grad) {
    const Options *o = grad->options;
    const Choices *keys = o->jvp.count ? &grad->job.outputs : &grad->sources;
    const Value *upstream = o->jvp.count ? NULL : upstream_gradients(grad);
    const Value *values = o->jvp.count   ? derive_jvp(&grad->tape, tangents(grad, &o->jvp, "--jvp"))
                          : o->hvp.count ? derive_hvp(&grad->tape, upstream, tangents(grad, &o->hvp, "--hvp"))
                                         : derive_gradients(&grad->tape, upstream, (int)max_i64(o->order, 1));
    LabelledValues results = {0};
    for (int i = 0; i < keys->count; i++) {
        PUSH(grad->job.arena, &results, (Labelled){keys->items[i].key, values[i]});
    }
    return results;
}

static Part new_rows(Graph *g, Value spanned) {
    return (Part){.row_number = graph_input(g, TYPE_INT64, &SCALAR_SHAPE), .row_shape = shape_of(g, spanned)};
}

static Part jacobian_rows(const Grad *grad) {
    Graph *g = grad->job.graph;
    if (grad->job.outputs.count != 1) {
        fail(g->arena, "--jacobian is of one output, and there are %d; choose one with --of", grad->job.outputs.count);
    }
    Part stack = new_rows(g, grad->tape.targets.items[0]);
    Value upstream = unit_like(g, grad->tape.targets.items[0], stack.row_number);
    const Value *rows = derive_gradients(&grad->tape, &upstream, 1);
    for (int i = 0; i < grad->sources.count; i++) {
        PUSH(g->arena, &stack.values, (Labelled){grad->sources.items[i].key, rows[i]});
    }
    return stack;
}

static Parts matrix_rows(Grad *grad) {
    Graph *g = grad->job.graph;
    Parts stacks = {0};
    if (grad->options->jacobian) {
        PUSH(g->arena, &stacks, jacobian_rows(grad));
        return stacks;
    }
    const Value *upstream = upstream_gradients(grad);
    for (int i = 0; i < grad->sources.count; i++) {
        Tape alone = grad->tape;
        alone.sources = (Values){&grad->tape.sources.items[i], 1, 1};
        Part stack = new_rows(g, *alone.sources.items);
        Value tangent = unit_like(g, *alone.sources.items, stack.row_number);
        PUSH(g->arena, &stack.values, (Labelled){grad->sources.items[i].key, *derive_hvp(&alone, upstream, &tangent)});
        PUSH(g->arena, &stacks, stack);
    }
    return stacks;
}

/* With nothing fed and nothing said, it depends on whether the model needs a feed. */
static Job open_job(const Invocation *call, bool wants_graph) {
    const Options *o = call->options;
    const Model *model = open_model(call, o->operands.items[0]);
    if (wants_graph || o->emit || requested_format(call) || o->feeds.count || option_for_values(o)) {
        return job_open(call, model, wants_graph ? JOB_EMITS : JOB_DIFFERENTIATES, &call->options->wrt);
    }
    Job job = job_open(call, model, JOB_EMITS, &call->options->wrt);
    const Values unfed = job_unfed_inputs(&job, values_of(call->arena, &job.outputs));
    if (unfed.count) {
        const bool is_numeric = type_in(unfed.items[0]->type, PLAIN_DATA);
        note("nothing is fed, so this is the backward graph; for values, %s %s%s",
             is_numeric ? "give --feed" : "feed a tensor after", unfed.items[0]->node->name,
             is_numeric ? "=VALUE" : "");
    }
    job.kind = unfed.count ? JOB_EMITS : JOB_DIFFERENTIATES;
    return job;
}

static TapeOptions tape_options(const Options *o, bool emits_graph) {
    const Aggregation emitted = o->aggregation == SUMMING_TREE           ? AGGREGATE_RUNNING
                                : o->aggregation == SUMMING_ACCUMULATE_N ? AGGREGATE_ACCUMULATE_N
                                                                         : AGGREGATE_ADD_N;
    return (TapeOptions){emits_graph ? emitted : AGGREGATE_RUNNING, emits_graph && o->gate,
                         o->lost_gradients == LOST_ERROR, .refuses_lost_if_needed = o->lost_gradients == LOST_UNSET};
}

void command_grad(const Invocation *call) {
    const Options *options = call->options;
    Arena *arena = call->arena;
    const bool wants_graph = options->emit == EMIT_GRAPH || (!options->emit && is_graph_format(requested_format(call)));
    check_options(call, wants_graph);
    Grad grad = {open_job(call, wants_graph), options};
    Job *job = &grad.job;
    grad.sources = select_sources(job, &options->wrt);
    const Choices held = select_tensors(job, &options->stop_gradients, "--stop-gradients");
    grad.tape = (Tape){job->graph, values_of(arena, &job->outputs), values_of(arena, &grad.sources),
                       values_of(arena, &held), tape_options(options, job->kind == JOB_EMITS)};
    apply_unconnected_policy(&grad);
    const bool is_matrix = options->jacobian || options->hessian;
    Parts parts = is_matrix ? matrix_rows(&grad) : (Parts){0};
    LabelledValues results = is_matrix ? (LabelledValues){0} : derive(&grad);
    LabelledValues outputs = {0};
    for (const Choice *output = job->outputs.items; output < job->outputs.items + job->outputs.count; output++) {
        PUSH(arena, &outputs, (Labelled){output->key, output->value});
        if (options->with_outputs && job->kind != JOB_EMITS) {
            PUSH(arena, &results, (Labelled){formatted(arena, "outputs/%s", output->key), output->value});
        }
    }
    if (job->kind == JOB_EMITS) {
        write_graph(job, &(Export){job->graph, job->model->graphdef_version, options->name, outputs, results,
                                   grad.upstream, options->colocate});
        return;
    }
    if (results.count > 0) {
        PUSH(arena, &parts, (Part){results});
    }
    write_results(job, &parts);
}
