/* Checks one model. */
#include "cmd/gtape/check.h"

#include "check/claims.h"
#include "cmd/gtape/claims.h"
#include "cmd/gtape/given.h"
#include "cmd/gtape/select.h"
#include "ops/formula.h"

Requirements parse_requirements(Arena *arena, const Strings *words, const char *place) {
    Requirements requirements = words->count ? 0 : NEEDS_FINITE | NEEDS_NUMERIC;
    for (int i = 0; i < words->count; i++) {
        const int number = choice_number(REQUIREMENT_WORDS, words->items[i]);
        if (!number) {
            fail(arena, "%s: --require: '%s' is not one of " REQUIREMENT_WORDS, place, words->items[i]);
        }
        requirements |= 1 << (number - 1);
    }
    return requirements;
}

/* Claims are of the plain sum, unless --grad-ys says otherwise. */
static const Value *stated_upstream(Job *job) {
    Value *upstream = given_upstream(job);
    for (int i = 0; i < job->outputs.count; i++) {
        const Choice *output = &job->outputs.items[i];
        if (!upstream[i]) {
            warn_of_whole_softmax(job, output);
            upstream[i] = filled_like(job->graph, output->value, 1);
        }
    }
    return upstream;
}

static void require_named_connected(const Tape *tape, const Choices *sources) {
    const bool *connected = tape_connections(tape);
    for (int i = 0; i < sources->count; i++) {
        if (!connected[i] && sources->items[i].is_named) {
            fail_as_unconnected(tape, &sources->items[i], "--require connected makes that a failure");
        }
    }
}

/* What the checker will compute: the outputs, the sources, and the tensors that are claimed. */
static Values needed_values(const Job *job, const Checker *c) {
    Values needed = values_of(job->arena, &job->outputs);
    for (int i = 0; i < c->tape.sources.count; i++) {
        PUSH(job->arena, &needed, c->tape.sources.items[i]);
        if (c->claims && c->claims->each[i].tensor) {
            PUSH(job->arena, &needed, c->claims->each[i].tensor);
        }
    }
    return needed;
}

/* The numbers that are claimed of an input tell its shape. */
static Shape unfed_shape(const Checker *c, Value input) {
    for (int i = 0; c->claims && i < c->tape.sources.count; i++) {
        const Tensor *numbers = c->claims->each[i].numbers;
        if (numbers && c->tape.sources.items[i] == input && shape_compatible(&numbers->shape, input->shape)) {
            return numbers->shape;
        }
    }
    return *input->shape;
}

static const char *input_name(const Job *job, const ImportedTensors *imported, Value input) {
    for (int i = 0; i < imported->count; i++) {
        if (imported->items[i].value == input) {
            return model_name(job->model, imported->items[i].tensor);
        }
    }
    return input->node->name;
}

static UnfedInputs unfed_inputs(const Job *job, const Checker *c) {
    const Values inputs = job_unfed_inputs(job, needed_values(job, c));
    const ImportedTensors imported = job->importer->tensors;
    UnfedInputs unfed = {0};
    for (int i = 0; i < inputs.count; i++) {
        PUSH(job->arena, &unfed,
             (Unfed){input_name(job, &imported, inputs.items[i]), inputs.items[i], unfed_shape(c, inputs.items[i])});
    }
    for (const Flag *flag = job->flags.items; flag < job->flags.items + job->flags.count; flag++) {
        PUSH(job->arena, &unfed,
             (Unfed){model_name(job->model, flag->tensor), flag->input, SCALAR_SHAPE, flag->fallback});
    }
    return unfed;
}

/* Saved numbers are the gradient at their own inputs, which a draw is unlikely to meet. */
static void warn_of_drawn_inputs(Arena *arena, const Checker *c) {
    Strings drawn = {0};
    for (int i = 0; i < c->unfed.count; i++) {
        PUSH(arena, &drawn, c->unfed.items[i].name);
    }
    if (drawn.count > 0 && claims_numbers(c)) {
        warn(arena, "--claim gives numbers, yet %s had to be drawn at random; --feed what the claim was made on",
             joined(arena, &drawn, NAMES_SHOWN));
    }
}

typedef struct ModelCheck {
    const Invocation *call;
    const Model *model;
    Flags flags;
    ReportLines lines;
} ModelCheck;

static void run_check(void *argument) {
    ModelCheck *check = argument;
    const Invocation *call = check->call;
    const Model *model = check->model;
    const Options *o = call->options;
    Arena *arena = call->arena;
    GivenClaims claims = read_claims(call, model);
    const Strings *wrt = o->claims.count ? &claims.names : &o->wrt;
    Job job = job_open_with_flags(call, model, JOB_CHECKS, wrt, &check->flags);
    import_claims(&job, &claims);
    const Choices sources = select_sources(&job, wrt);
    Checker checker = {.tape = {job.graph, values_of(arena, &job.outputs), values_of(arena, &sources),
                                .options.refuses_lost = o->lost_gradients != LOST_WARN},
                       .tolerance = {o->rtol, o->atol},
                       .requirements = parse_requirements(arena, &o->require, model->source),
                       .order = (int)max_i64(o->order, 1),
                       .upstream = o->claims.count || o->grad_ys.count ? stated_upstream(&job) : NULL,
                       .claims = claims_for(&job, &claims, &sources)};
    const bool needs_connected = checker.requirements & NEEDS_CONNECTED;
    if (!needs_connected) {
        require_named_connected(&checker.tape, &sources);
    }
    checker.evaluator = job_evaluator(&job);
    checker.unfed = unfed_inputs(&job, &checker);
    warn_of_drawn_inputs(arena, &checker);
    const Finding *findings = check_gradients(arena, &checker);
    for (int i = 0; i < sources.count; i++) {
        PUSH(arena, &check->lines, (ReportLine){sources.items[i].key, findings[i]});
    }
    const Strings unread = needs_connected ? unread_variables(&job, &sources, &o->wrt) : (Strings){0};
    for (int i = 0; i < unread.count; i++) {
        PUSH(arena, &check->lines, (ReportLine){unread.items[i], {STATUS_FAIL, "the outputs do not read it"}});
    }
}

static Flags flags_with_defaults(Arena *arena, const Model *model) {
    Importer *probe =
        importer_new(model, graph_new(arena, model->catalog), &(ImportOptions){.is_computed = true, .is_quiet = true});
    Flags flags = {0};
    const TensorIds optional = model_optional_inputs(model);
    for (int i = 0; i < optional.count; i++) {
        const TensorId tensor = optional.items[i];
        Value value = importer_try(probe, tensor);
        if (value && value->type == TYPE_BOOL && rank_of(value) == 0 && value_resolved(value)->known) {
            PUSH(arena, &flags, (Flag){tensor, value_resolved(value)->known});
        }
    }
    return flags;
}

/* A claim is about the model as it stands, so its flags keep their defaults. So they do if the graph cannot be built
 * with them open. */
ReportLines check_model(const Invocation *call, const char *path) {
    Context *context = arena_context(call->arena);
    const Model *model = open_model(call, path);
    ModelCheck open = {call, model, call->options->claims.count ? (Flags){0} : flags_with_defaults(call->arena, model)};
    if (open.flags.count > 0 && attempt_optional(context, run_check, &open)) {
        return open.lines;
    }
    if (open.flags.count > 0 && context->failure != FAILURE_OF_WORK) {
        pass_failure_on(context);
    }
    const char *obstacle = formatted(call->arena, "%s", context->message);
    ModelCheck settled = {call, model};
    run_check(&settled);
    if (open.flags.count > 0) {
        warn(call->arena, "only the defaults of flags such as '%s' were checked: %s",
             model_name(model, open.flags.items->tensor), obstacle);
    }
    return settled.lines;
}
