#include "cmd/gtape/job.h"

#include "autodiff/tape.h"
#include "check/claims.h"
#include "cmd/gtape/assignments.h"
#include "cmd/gtape/device.h"
#include "cmd/gtape/each.h"
#include "cmd/gtape/rules.h"
#include "session/index.h"

/* Finds the types and shapes of fed tensors, in a graph of its own where nothing is cut. */
typedef struct FeedProbe {
    const Model *model;
    Importer *importer;
    TensorIds positions; /* the placeholders, then the other tensors that are fed */
    ModelPorts inputs;
    ModelPorts outputs; /* the model's own and those of --of; found when a file's key first needs them */
    const Strings *of;
} FeedProbe;

const Model *open_model(const Invocation *call, const char *path) {
    const Options *o = call->options;
    return model_open(call->arena, call->catalog, path, &(ModelChoice){o->signature, o->checkpoint, o->tags});
}

static Recipient describe_feed(const Addressee *addressee, const char *name) {
    FeedProbe *probe = addressee->context;
    const TensorId tensor = model_find(probe->model, name, addressee->option);
    int position = 0;
    while (position < probe->positions.count && !same_tensor(probe->positions.items[position], tensor)) {
        position++;
    }
    if (position == probe->positions.count) {
        PUSH(probe->model->arena, &probe->positions, tensor);
    }
    /* A node that can be built must have the output; of any other, only its readers tell. */
    if (!model_variable(probe->model, tensor) &&
        importer_try(probe->importer, (TensorId){tensor.scope, tensor.node, 0})) {
        Value value = importer_value(probe->importer, tensor);
        return (Recipient){name, value->type, *value->shape, position};
    }
    const Tensor declared = importer_declared(probe->importer, tensor);
    return (Recipient){name, declared.type, declared.shape, position};
}

static Recipient resolve_feed(const Addressee *addressee, const char *name) {
    const Model *model = ((const FeedProbe *)addressee->context)->model;
    const Recipient recipient = describe_feed(addressee, name);
    if (recipient.type && !type_in(recipient.type, PLAIN_DATA)) {
        const ModelPorts outputs = model_outputs(model);
        const Strings lacking = model_unsupported_ops(model, &outputs);
        fail(model->arena, "%s: '%s' is of type %s, and gtape takes only numbers; feed a tensor after it%s%s",
             addressee->option, name, type_name(recipient.type), lacking.count ? ", and after " : "",
             joined(model->arena, &lacking, NAMES_SHOWN));
    }
    return recipient;
}

/* The input that a value without a name is for, or NULL. */
static const char *sole_input(const FeedProbe *probe) {
    const ModelPorts required = model_inputs(probe->model, false);
    Value value = required.count == 1 ? importer_try(probe->importer, required.items->tensor) : NULL;
    return required.count == 1 && (!value || type_in(value->type, PLAIN_DATA)) ? required.items->name : NULL;
}

/* The name of an output, less its index. */
static const char *without_index(const Model *model, const char *key) {
    const char *bracket = glob_matches("*]", key) && model_lookup(model, key).count == 0 ? strchr(key, '[') : NULL;
    return bracket ? substring(model->arena, key, bracket - key) : key;
}

static ModelPorts all_outputs(const Model *model, const Strings *of) {
    ModelPorts outputs = model_outputs(model);
    for (int i = 0; i < of->count; i++) {
        PUSH(model->arena, &outputs,
             (ModelPort){of->items[i], model_find_output(model, without_index(model, of->items[i]), "--of")});
    }
    return outputs;
}

/* A data set's labels often have the name of the model's output, and must not come back as its predictions. */
static bool is_output_key(const Addressee *addressee, const char *key, const char *file) {
    FeedProbe *probe = addressee->context;
    const TensorId tensor = model_find(probe->model, key, addressee->option);
    if (ports_contain(&probe->inputs, tensor)) {
        return false;
    }
    probe->outputs = probe->outputs.count ? probe->outputs : all_outputs(probe->model, probe->of);
    const bool is_output = ports_contain(&probe->outputs, tensor);
    if (is_output) {
        note("'%s' in %s names an output, and is not fed; --feed %s=%s would feed it", key, file, key, file);
    }
    return is_output;
}

static void add_input(Job *job, Value input, const Tensor *value) {
    PUSH(job->arena, &job->inputs, input);
    PUSH(job->arena, &job->input_values, value);
}

/* Returns a table of the positions that take rows. */
static HashMap cut_at_rows(Job *job, Addressee addressee) {
    const FeedProbe *probe = addressee.context;
    const Strings *arguments = &job->call->options->each;
    HashMap taken = {0};
    addressee.option = "--each";
    for (int i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        const char *name = NULL;
        const char *spelling = split_argument(job->arena, argument, &name);
        name = name ? name : addressee.sole;
        if (!name) {
            fail(job->arena, "--each %s: say which tensor it is for, as NAME=%s", argument, argument);
        }
        const Recipient *recipient = CLONE(job->arena, Recipient, (Recipient[]){resolve_feed(&addressee, name)});
        if (hash_map_find(&taken, &recipient->position, sizeof(int))) {
            fail(job->arena, "--each: '%s' is given twice", name);
        }
        hash_map_store(job->arena, &taken, &recipient->position, sizeof(int), name);
        each_feed(job, probe->positions.items[recipient->position], recipient, spelling);
    }
    return taken;
}

static void cut_at_flags(Job *job, const FeedProbe *probe, const Assignments *feeds, const Flags *flags) {
    for (const Flag *flag = flags->items; flag < flags->items + flags->count; flag++) {
        bool is_fed = false;
        for (int i = 0; i < feeds->count; i++) {
            is_fed |= same_tensor(probe->positions.items[feeds->items[i].recipient.position], flag->tensor);
        }
        if (!is_fed) {
            Value input = importer_cut(job->importer, flag->tensor, TYPE_BOOL, &SCALAR_SHAPE);
            PUSH(job->arena, &job->flags, (Flag){flag->tensor, flag->fallback, input});
        }
    }
}

static void cut_at_feeds(Job *job, bool widens, const Flags *flags) {
    Arena *scratch = arena_child(job->arena);
    const Model *model = job->model;
    FeedProbe probe = {model,
                       importer_new(model, graph_new(scratch, model->catalog),
                                    &(ImportOptions){widens, .is_quiet = true, .draws_weights = true}),
                       .of = &job->call->options->of};
    probe.inputs = model_inputs(model, true);
    for (int i = 0; i < probe.inputs.count; i++) {
        PUSH(model->arena, &probe.positions, probe.inputs.items[i].tensor);
    }
    const Addressee addressee = {"--feed", sole_input(&probe), resolve_feed, &probe, is_output_key};
    const Assignments feeds = read_assignments(job->arena, &job->call->options->feeds, &addressee);
    const HashMap take_rows = cut_at_rows(job, addressee);
    for (const Assignment *feed = feeds.items; feed < feeds.items + feeds.count; feed++) {
        const TensorId tensor = probe.positions.items[feed->recipient.position];
        if (hash_map_find(&take_rows, &feed->recipient.position, sizeof(int))) {
            warn(job->arena, "--each takes the place of the --feed for '%s'", feed->recipient.name);
        } else if (job->kind == JOB_EMITS) {
            const Shape any_sizes = shape_of_rank(job->arena, feed->value->shape.rank);
            const Shape shape = shape_merged(&any_sizes, &feed->recipient.shape);
            importer_cut_to_default(job->importer, tensor, feed->value, &shape);
        } else {
            add_input(job, importer_cut(job->importer, tensor, feed->value->type, &feed->value->shape), feed->value);
        }
    }
    cut_at_flags(job, &probe, &feeds, flags);
    arena_free(scratch);
}

static Choice named_output(Job *job, const char *key) {
    const char *name = without_index(job->model, key);
    const char *bracket = key + strlen(name);
    const TensorId tensor = model_find_output(job->model, name, "--of");
    Value value = importer_value(job->importer, tensor);
    if (*bracket) {
        const Origin *outer =
            set_origin(job->arena, CLONE(job->arena, Origin, (&(Origin){key, "an index", PASS_FORWARD})));
        value = value_indexed(job->graph, value, substring(job->arena, bracket + 1, strlen(bracket) - 2));
        set_origin(job->arena, outer);
    }
    return (Choice){key, tensor, value, true};
}

static void choose_default_outputs(Job *job, bool floats_only) {
    const ModelPorts candidates = model_outputs(job->model);
    const Strings signatures = job->model->signatures;
    if (!job->model->signature && signatures.count > 0) {
        fail(job->arena, "%s has no default signature; give --of, or --signature with one of %s", job->model->source,
             joined(job->arena, &signatures, signatures.count));
    }
    Strings names = {0};
    for (int i = 0; i < candidates.count; i++) {
        const ModelPort *port = &candidates.items[i];
        const TypeSet wanted = floats_only ? TRAINABLE : PLAIN_DATA;
        const bool is_unwanted = port->type && !type_in(port->type, wanted);
        Value value = is_unwanted ? NULL : importer_value(job->importer, port->tensor);
        if (value && type_in(value->type, wanted)) {
            PUSH(job->arena, &names, port->name);
            PUSH(job->arena, &job->outputs, (Choice){port->name, port->tensor, value, false});
        }
    }
    if (names.count == 0) {
        fail(job->arena, "%s has no %s output to choose; name a tensor with --of", job->model->source,
             floats_only ? "float" : "numeric");
    }
    if (candidates.count > 1) {
        note("chose --of %s", joined(job->arena, &names, NAMES_SHOWN));
    }
}

static void choose_named_outputs(Job *job, bool floats_only) {
    const Strings *keys = &job->call->options->of;
    HashMap seen = {0};
    for (int i = 0; i < keys->count; i++) {
        const Choice output = named_output(job, keys->items[i]);
        if (!type_in(output.value->type, floats_only ? TRAINABLE : PLAIN_DATA)) {
            fail(job->arena, "--of: '%s' is %s, %s", output.key, type_name(output.value->type),
                 floats_only ? "and only floats have gradients" : "which gtape does not write");
        }
        if (hash_map_get(&seen, output.key)) {
            fail(job->arena, "--of: '%s' is given twice", output.key);
        }
        hash_map_put(job->arena, &seen, output.key, output.key);
        PUSH(job->arena, &job->outputs, output);
    }
}

Job job_open_with_flags(const Invocation *call, const Model *model, JobKind kind, const Strings *sources,
                        const Flags *flags) {
    const ImportOptions how = {call->options->precision == PRECISION_FLOAT64 || kind == JOB_CHECKS, kind != JOB_EMITS,
                               false, configured_rules(call), .draws_weights = kind == JOB_CHECKS};
    Job job = {call, call->arena, model, graph_new(call->arena, call->catalog), .kind = kind};
    job.graph->is_ieee = call->options->ieee;
    job.graph->has_holds = kind == JOB_CHECKS;
    job.importer = importer_new(model, job.graph, &how);
    importer_isolate_names(job.importer, sources);
    importer_isolate_names(job.importer, &call->options->stop_gradients);
    check_rule_keys(call, model);
    cut_at_feeds(&job, how.widens, flags);
    (call->options->of.count ? choose_named_outputs : choose_default_outputs)(&job, kind != JOB_RUNS);
    return job;
}

Job job_open(const Invocation *call, const Model *model, JobKind kind, const Strings *sources) {
    return job_open_with_flags(call, model, kind, sources, &(Flags){0});
}

Values values_of(Arena *arena, const Choices *choices) {
    Values values = {0};
    for (int i = 0; i < choices->count; i++) {
        PUSH(arena, &values, choices->items[i].value);
    }
    return values;
}

bool *job_reads(const Job *job, Values values) {
    return tape_dependences(&(Tape){job->graph, values_of(job->arena, &job->outputs), values});
}

Value job_given(Job *job, const Tensor *tensor) {
    if (job->kind == JOB_EMITS) {
        return graph_constant(job->graph, tensor);
    }
    Value input = graph_input(job->graph, tensor->type, &tensor->shape);
    add_input(job, input, tensor);
    return input;
}

Values job_unfed_inputs(const Job *job, Values readers) {
    Values placeholders = {0};
    for (int id = 0; id < job->graph->nodes.count; id++) {
        const Node *n = job->graph->nodes.items[id];
        if (n->name && n->op->flags & OP_IS_INPUT && n->x_count == 0) {
            PUSH(job->arena, &placeholders, n->y[0]);
        }
    }
    const bool *is_read = tape_dependences(&(Tape){job->graph, readers, placeholders});
    Values unfed = {0};
    for (int i = 0; i < placeholders.count; i++) {
        if (is_read[i]) {
            PUSH(job->arena, &unfed, placeholders.items[i]);
        }
    }
    return unfed;
}

void warn_of_whole_softmax(const Job *job, const Choice *output) {
    if (softmax_behind(output->value)) {
        warn(job->arena,
             "'%s' is a whole softmax, whose sum is constant; pick a class with --of '%s[...,0]', or give --grad-ys",
             output->key, output->key);
    }
}

Evaluator job_evaluator(const Job *job) {
    Runtime *runtime = runtime_new(job->arena, open_chosen_device(job->arena, job->call->options->device), PLAN_TUNED);
    runtime->is_profiling = job->call->options->profile;
    return evaluator_copy(&(Evaluator){job->graph, runtime, job->inputs, job->input_values}, job->arena);
}
