#include "cmd/gtape/job.h"

#include "cmd/gtape/assignments.h"
#include "model/index.h"

/* Finds the types and shapes of fed tensors, in a graph of its own where nothing is cut. */
typedef struct FeedProbe {
    const Model *model;
    Importer *importer;
    Endpoints positions; /* the placeholders, then the other tensors that are fed */
} FeedProbe;

static bool widens(const Invocation *call) {
    return call->options->precision == PRECISION_FLOAT64;
}

static Recipient resolve_feed(const Addressee *addressee, const char *name) {
    FeedProbe *probe = addressee->context;
    const Endpoint tensor = model_find(probe->model, name, addressee->option);
    int position = 0;
    while (position < probe->positions.count &&
           memcmp(&probe->positions.items[position], &tensor, sizeof tensor) != 0) {
        position++;
    }
    if (position == probe->positions.count) {
        PUSH(probe->model->arena, &probe->positions, tensor);
    }
    /* A node that can be built must have the output; of any other, only its readers tell. */
    if (importer_try(probe->importer, (Endpoint){tensor.node, 0})) {
        Value value = importer_value(probe->importer, tensor);
        return (Recipient){name, value->type, *value->shape, position};
    }
    return (Recipient){name, importer_expected_type(probe->importer, tensor), UNKNOWN_SHAPE, position};
}

static void add_input(Job *job, Value input, const Tensor *value) {
    PUSH(job->arena, &job->inputs, input);
    PUSH(job->arena, &job->input_values, value);
}

static void cut_at_feeds(Job *job) {
    Arena *scratch = arena_child(job->arena);
    const Model *model = job->model;
    FeedProbe probe = {model, importer_new(model, graph_new(scratch, model->catalog), widens(job->call)),
                       model_inputs(model, true)};
    const Endpoints required = model_inputs(model, false);
    const Addressee addressee = {"--feed", required.count == 1 ? model_name(model, required.items[0]) : NULL,
                                 resolve_feed, &probe};
    const Assignments feeds = read_assignments(job->arena, &job->call->options->feeds, &addressee);
    for (const Assignment *feed = feeds.items; feed < feeds.items + feeds.count; feed++) {
        const Endpoint tensor = probe.positions.items[feed->recipient.position];
        if (job->emits_graph) {
            const Shape any_sizes = shape_of_rank(job->arena, feed->value->shape.rank);
            const Shape shape = shape_merged(&any_sizes, &feed->recipient.shape);
            importer_cut_to_default(job->importer, tensor, feed->value, &shape);
        } else {
            add_input(job, importer_cut(job->importer, tensor, feed->value->type, &feed->value->shape), feed->value);
        }
    }
    arena_free(scratch);
}

static Choice named_output(Job *job, const char *key) {
    const char *bracket =
        model_lookup(job->model, key).node == NO_NODE && key[strlen(key) - 1] == ']' ? strchr(key, '[') : NULL;
    const Endpoint tensor = model_find(job->model, bracket ? substring(job->arena, key, bracket - key) : key, "--of");
    Value value = importer_value(job->importer, tensor);
    if (bracket) {
        const Origin *outer = blame(job->arena, CLONE(job->arena, Origin, (&(Origin){key, "an index", PASS_FORWARD})));
        value = value_indexed(job->graph, value, substring(job->arena, bracket + 1, strlen(bracket) - 2));
        blame(job->arena, outer);
    }
    return (Choice){key, tensor, value, true};
}

static void choose_default_outputs(Job *job, bool floats_only) {
    const Endpoints candidates = model_outputs(job->model);
    Strings names = {0};
    for (int i = 0; i < candidates.count; i++) {
        const Endpoint tensor = candidates.items[i];
        Value value = importer_value(job->importer, tensor);
        if (type_in(value->type, floats_only ? TRAINABLE : PLAIN_DATA)) {
            PUSH(job->arena, &names, model_name(job->model, tensor));
            PUSH(job->arena, &job->outputs, (Choice){model_name(job->model, tensor), tensor, value, false});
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
    Table seen = {0};
    for (int i = 0; i < keys->count; i++) {
        const Choice output = named_output(job, keys->items[i]);
        if (!type_in(output.value->type, floats_only ? TRAINABLE : PLAIN_DATA)) {
            fail(job->arena, "--of: '%s' is %s, %s", output.key, type_name(output.value->type),
                 floats_only ? "and only floats have gradients" : "which gtape does not write");
        }
        if (table_get(&seen, output.key)) {
            fail(job->arena, "--of: '%s' is given twice", output.key);
        }
        table_put(job->arena, &seen, output.key, output.key);
        PUSH(job->arena, &job->outputs, output);
    }
}

Job job_open(const Invocation *call, bool emits_graph, bool floats_only) {
    Job job = {call, call->arena, model_open(call->arena, call->catalog, call->options->operands.items[0]),
               graph_new(call->arena, call->catalog), .emits_graph = emits_graph};
    job.graph->is_ieee = call->options->ieee;
    job.importer = importer_new(job.model, job.graph, widens(call));
    cut_at_feeds(&job);
    (call->options->of.count ? choose_named_outputs : choose_default_outputs)(&job, floats_only);
    return job;
}

Value job_given(Job *job, const Tensor *tensor) {
    if (job->emits_graph) {
        return graph_constant(job->graph, tensor);
    }
    Value input = graph_input(job->graph, tensor->type, &tensor->shape);
    add_input(job, input, tensor);
    return input;
}

const Node *job_unfed_input(const Job *job) {
    for (int id = 0; id < job->graph->nodes.count; id++) {
        const Node *n = job->graph->nodes.items[id];
        if (n->name && n->op->flags & OP_IS_INPUT && n->x_count == 0) {
            return n;
        }
    }
    return NULL;
}
