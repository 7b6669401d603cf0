#include "cmd/gtape/assignments.h"
#include "cmd/gtape/results.h"
#include "cmd/gtape/select.h"
#include "ops/formula.h"
#include "tape/derivatives.h"

typedef struct Grad {
    Job job;
    const Options *options;
    Choices sources;
    Tape tape;
    LabelledValues upstream;
} Grad;

static Values values_of(Arena *arena, const Choices *choices) {
    Values values = {0};
    for (int i = 0; i < choices->count; i++) {
        PUSH(arena, &values, choices->items[i].value);
    }
    return values;
}

static void check_options(const Invocation *call) {
    const Options *o = call->options;
    const Format format = requested_format(call);
    if ((o->jvp.count > 0) + (o->hvp.count > 0) + (o->order > 1) > 1) {
        fail(call->arena, "--jvp, --hvp and --order exclude each other");
    }
    if (o->jvp.count && o->grad_ys.count) {
        fail(call->arena, "--jvp takes no --grad-ys");
    }
    if (o->emit == EMIT_GRAPH && format && format != FORMAT_PB) {
        fail(call->arena, "--emit graph writes the format pb, and a format for values was asked for");
    }
}

static void choose_sources(Grad *grad) {
    Arena *arena = grad->job.arena;
    Strings items = {0};
    bool has_inclusion = false;
    for (int i = 0; i < grad->options->wrt.count; i++) {
        PUSH(arena, &items, grad->options->wrt.items[i]);
        has_inclusion |= *items.items[i] != '!';
    }
    if (!has_inclusion) {
        PUSH(arena, &items, "@inputs");
    }
    grad->sources = select_tensors(&grad->job, &items, "--wrt");
    Strings keys = {0};
    for (const Choice *source = grad->sources.items; source < grad->sources.items + grad->sources.count; source++) {
        if (!type_in(source->value->type, TRAINABLE)) {
            fail(arena, "--wrt: '%s' is %s, and only floats have gradients", source->key,
                 type_name(source->value->type));
        }
        source->value->is_watched = true;
        PUSH(arena, &keys, source->key);
    }
    if (keys.count == 0) {
        fail(arena, "--wrt: the exclusions leave nothing");
    }
    if (!has_inclusion && keys.count > 1) {
        note("chose --wrt %s", joined(arena, &keys, NAMES_SHOWN));
    }
}

static _Noreturn void fail_as_unconnected(const Grad *grad, const Choice *source) {
    const Node *cut = tape_find_cut(&grad->tape, source->value);
    const char *cause = !cut || !cut->origin ? ""
                                             : formatted(grad->job.arena, ": node '%s' (%s) cuts the path",
                                                         cut->origin->name, cut->origin->type);
    fail(grad->job.arena, "the outputs do not depend on '%s'%s; --unconnected zero or none allows that", source->key,
         cause);
}

static void apply_unconnected_policy(Grad *grad) {
    const Unconnected policy = grad->options->unconnected;
    const bool *connected = tape_connections(&grad->tape);
    Choices kept = {0};
    for (int i = 0; i < grad->sources.count; i++) {
        if (!connected[i] && grad->sources.items[i].is_named && policy <= UNCONNECTED_ERROR) {
            fail_as_unconnected(grad, &grad->sources.items[i]);
        }
        if (connected[i] || policy != UNCONNECTED_NONE) {
            PUSH(grad->job.arena, &kept, grad->sources.items[i]);
        }
    }
    grad->sources = kept;
    grad->tape.sources = values_of(grad->job.arena, &kept);
}

/* The tensors that an option may give values for. */
typedef struct Audience {
    const Model *model;
    const Choices *choices;
    const char *role;
} Audience;

static Recipient resolve_choice(const Addressee *addressee, const char *name) {
    const Audience *audience = addressee->context;
    const Endpoint tensor = model_lookup(audience->model, name);
    Strings keys = {0};
    for (int i = 0; i < audience->choices->count; i++) {
        const Choice *choice = &audience->choices->items[i];
        if (same(choice->key, name) ||
            (memcmp(&tensor, &choice->tensor, sizeof tensor) == 0 && !strchr(choice->key, '['))) {
            return (Recipient){name, choice->value->type, *choice->value->shape, i};
        }
        PUSH(audience->model->arena, &keys, choice->key);
    }
    fail(audience->model->arena, "%s: '%s' is not among %s: %s", addressee->option, name, audience->role,
         joined(audience->model->arena, &keys, NAMES_SHOWN));
}

/* For each choice, the value that the option gives it, or NULL. */
static Value *given_values(Grad *grad, const Strings *arguments, const char *option, const Choices *choices,
                           const char *role) {
    Job *job = &grad->job;
    Audience audience = {job->model, choices, role};
    const Addressee addressee = {option, choices->count == 1 ? choices->items[0].key : NULL, resolve_choice, &audience};
    const Assignments given = read_assignments(job->arena, arguments, &addressee);
    Value *values = NEW_ARRAY(job->arena, Value, choices->count);
    for (int i = 0; i < given.count; i++) {
        const int position = given.items[i].recipient.position;
        values[position] =
            broadcast_like(job->graph, job_given(job, given.items[i].value), choices->items[position].value);
    }
    return values;
}

static bool is_softmax(Value value) {
    while (same(value->node->op->name, "Identity") || same(value->node->op->name, "Reshape")) {
        value = value->node->x[0];
    }
    return same(value->node->op->name, "Softmax");
}

static Value *upstream_gradients(Grad *grad) {
    Job *job = &grad->job;
    Value *upstream = given_values(grad, &grad->options->grad_ys, "--grad-ys", &job->outputs, "the outputs");
    for (int i = 0; i < job->outputs.count; i++) {
        const Choice *output = &job->outputs.items[i];
        if (!upstream[i] && is_softmax(output->value)) {
            warn(
                job->arena,
                "'%s' is a whole softmax, whose sum is constant; pick a class with --of '%s[...,0]', or give --grad-ys",
                output->key, output->key);
        }
        upstream[i] = upstream[i] ? upstream[i] : filled_like(job->graph, output->value, 1);
        if (job->emits_graph) {
            upstream[i] = APPLY_WITH(job->graph, "PlaceholderWithDefault",
                                     ATTRS(SHAPE_ATTR("shape", output->value->shape)), upstream[i]);
            PUSH(job->arena, &grad->upstream, (Labelled){output->key, upstream[i]});
        }
    }
    return upstream;
}

static Value *tangents(Grad *grad, const Strings *arguments, const char *option) {
    Value *given = given_values(grad, arguments, option, &grad->sources, "--wrt");
    for (int i = 0; i < grad->sources.count; i++) {
        if (!given[i]) {
            warn(grad->job.arena, "%s has no tangent for '%s', so that is zero", option, grad->sources.items[i].key);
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
                                         : derive_gradients(&grad->tape, upstream, (int)most(o->order, 1));
    LabelledValues results = {0};
    for (int i = 0; i < keys->count; i++) {
        PUSH(grad->job.arena, &results, (Labelled){keys->items[i].key, values[i]});
    }
    return results;
}

void command_grad(const Invocation *call) {
    const Options *options = call->options;
    Arena *arena = call->arena;
    check_options(call);
    const Format format = requested_format(call);
    const bool wants_graph = options->emit == EMIT_GRAPH || (!options->emit && format == FORMAT_PB);
    Grad grad = {job_open(call, wants_graph, true), options};
    Job *job = &grad.job;
    const Node *unfed = options->emit || format || options->feeds.count ? NULL : job_unfed_input(job);
    if (unfed) {
        note("nothing is fed, so this is the backward graph; for values, give --feed %s=VALUE", unfed->name);
        job->emits_graph = true;
    }
    choose_sources(&grad);
    const Choices held = select_tensors(job, &options->stop_gradients, "--stop-gradients");
    grad.tape =
        (Tape){job->graph, values_of(arena, &job->outputs), values_of(arena, &grad.sources), values_of(arena, &held)};
    apply_unconnected_policy(&grad);
    LabelledValues results = derive(&grad);
    if (job->emits_graph) {
        require_binary_sink(call);
        const Export request = {job->graph, job->model->producer, options->name, grad.tape.targets,
                                results,    grad.upstream};
        export_write(arena, call->sink, export_graph(&request));
        return;
    }
    for (int i = 0; options->with_outputs && i < job->outputs.count; i++) {
        PUSH(arena, &results,
             (Labelled){formatted(arena, "outputs/%s", job->outputs.items[i].key), job->outputs.items[i].value});
    }
    write_results(job, &results);
}
