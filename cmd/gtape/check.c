/* Checks one model. */
#include "cmd/gtape/check.h"

#include "cmd/gtape/assignments.h"
#include "cmd/gtape/draw.h"
#include "cmd/gtape/given.h"
#include "cmd/gtape/select.h"
#include "io/file.h"
#include "ops/formula.h"

#include <math.h>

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

/* Somebody's gradient: numbers, or a tensor of the model. */
typedef struct Claim {
    const Tensor *numbers;
    Endpoint source;
    Value tensor; /* that, once it is imported */
} Claim;

typedef struct Claims {
    Strings names;
    VECTOR(Claim) list;
} Claims;

static void add_claim(Arena *arena, Claims *claims, const char *name, Claim claim) {
    PUSH(arena, &claims->names, name);
    PUSH(arena, &claims->list, claim);
}

static void read_claim(Arena *arena, const Model *model, const char *argument, Claims *claims) {
    const char *name = NULL;
    const char *given = split_argument(arena, argument, &name);
    const bool looks_like_name = !strpbrk(given, ".[") && !strchr("+-0123456789", *given);
    if (name && (model_lookup(model, given).count || (looks_like_name && !file_exists(given)))) {
        add_claim(arena, claims, name, (Claim){NULL, model_find(model, given, "--claim")});
        return;
    }
    const NamedTensors read = values_read(arena, given, NULL);
    if (read.count == 0 || !read.items->tensor || !(name || read.items->name)) {
        fail(arena, "--claim %s gives no gradient; write WRT=TENSOR, WRT=FILE, or a file keyed by --wrt", argument);
    }
    for (int i = 0; i < (name ? 1 : read.count); i++) {
        add_claim(arena, claims, name ? name : read.items[i].name,
                  (Claim){name ? pick_array(arena, &read, name, given) : read.items[i].tensor});
    }
}

static const Tensor **claimed_numbers(Arena *arena, const Rig *rig, const Choices *sources, const Claims *claims) {
    const Tensor **numbers = NEW_ARRAY(arena, const Tensor *, sources->count);
    if (sources->count != claims->list.count) {
        fail(arena, "--claim: each claim must name one tensor of its own");
    }
    for (int i = 0; i < sources->count; i++) {
        const Claim *claim = &claims->list.items[i];
        const Tensor *place = rig_compute_one(rig, arena, sources->items[i].value);
        const Tensor *given = claim->tensor ? rig_compute_one(rig, arena, claim->tensor) : claim->numbers;
        const Recipient recipient = {sources->items[i].key, place->type, place->shape};
        numbers[i] = tensor_copy(arena, value_fitted(arena, given, &recipient)); /* a file's may be unaligned */
    }
    return numbers;
}

/* Claims are of the plain sum, unless --grad-ys says otherwise. */
static const Value *stated_upstream(Job *job) {
    Value *upstream = given_upstream(job);
    for (int i = 0; i < job->outputs.count; i++) {
        upstream[i] = upstream[i] ? upstream[i] : filled_like(job->graph, job->outputs.items[i].value, 1);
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
static Values needed_values(const Job *job, const Choices *sources, const Claims *claims) {
    Values needed = values_of(job->arena, &job->outputs);
    for (int i = 0; i < sources->count; i++) {
        PUSH(job->arena, &needed, sources->items[i].value);
    }
    for (int i = 0; i < claims->list.count; i++) {
        if (claims->list.items[i].tensor) {
            PUSH(job->arena, &needed, claims->list.items[i].tensor);
        }
    }
    return needed;
}

/* Saved numbers are the gradient at their own inputs, which a draw is unlikely to meet. */
static void warn_of_drawn_inputs(const Job *job, const Rig *rig, const Claims *claims) {
    Strings drawn = {0};
    for (int i = job->inputs.count; i < rig->inputs.count; i++) {
        PUSH(job->arena, &drawn, rig->inputs.items[i]->node->name);
    }
    for (int i = 0; i < claims->list.count && drawn.count > 0; i++) {
        if (claims->list.items[i].numbers) {
            warn(job->arena,
                 "--claim gives numbers, yet %s had to be drawn at random; --feed what the claim was made on",
                 joined(job->arena, &drawn, NAMES_SHOWN));
            return;
        }
    }
}

ReportLines check_model(const Invocation *call, const char *path) {
    const Options *o = call->options;
    Arena *arena = call->arena;
    const Model *model = open_model(call, path);
    Claims claims = {0};
    for (int i = 0; i < o->claims.count; i++) {
        read_claim(arena, model, o->claims.items[i], &claims);
    }
    const Strings *wrt = o->claims.count ? &claims.names : &o->wrt;
    Job job = job_open(call, model, JOB_CHECKS, wrt);
    for (int i = 0; i < claims.list.count; i++) {
        Claim *claim = &claims.list.items[i];
        claim->tensor = claim->source.scope ? importer_value(job.importer, claim->source) : NULL;
    }
    const Choices sources = select_sources(&job, wrt);
    Checker checker = {.tape = {job.graph, values_of(arena, &job.outputs), values_of(arena, &sources),
                                .options.refuses_lost = o->lost_gradients != LOST_WARN},
                       .tolerance = {o->rtol, isnan(o->atol) ? 1e-7 : o->atol},
                       .requirements = parse_requirements(arena, &o->require, path),
                       .order = (int)most(o->order, 1),
                       .upstream = o->claims.count || o->grad_ys.count ? stated_upstream(&job) : NULL};
    const bool needs_connected = checker.requirements & NEEDS_CONNECTED;
    if (!needs_connected) {
        require_named_connected(&checker.tape, &sources);
    }
    checker.rig = rig_with_drawn_inputs(&job, needed_values(&job, &sources, &claims));
    warn_of_drawn_inputs(&job, &checker.rig, &claims);
    checker.claims = o->claims.count ? claimed_numbers(arena, &checker.rig, &sources, &claims) : NULL;
    const Finding *findings = check_gradients(arena, &checker);
    ReportLines lines = {0};
    for (int i = 0; i < sources.count; i++) {
        PUSH(arena, &lines, (ReportLine){sources.items[i].key, findings[i]});
    }
    const Strings unread = needs_connected ? unread_variables(&job, &sources, &o->wrt) : (Strings){0};
    for (int i = 0; i < unread.count; i++) {
        PUSH(arena, &lines, (ReportLine){unread.items[i], {STATUS_FAIL, "the outputs do not read it"}});
    }
    return lines;
}
