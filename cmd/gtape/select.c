#include "cmd/gtape/select.h"

#include <stdlib.h>

static bool is_glob(const Model *model, const char *item) {
    return strpbrk(item, "*?") && model_lookup(model, item).count == 0;
}

static int by_place_in_file(const void *first, const void *second) {
    const TensorId *a = &((const Choice *)first)->tensor;
    const TensorId *b = &((const Choice *)second)->tensor;
    return (a->node > b->node) - (a->node < b->node);
}

/* The float tensors that the outputs read. */
static Choices read_tensors(Arena *arena, const Job *job) {
    const ImportedTensors all = job->importer->tensors;
    Values values = {0};
    for (int i = 0; i < all.count; i++) {
        PUSH(arena, &values, all.items[i].value);
    }
    const bool *is_read = job_reads(job, values);
    Choices read = {0};
    for (int i = 0; i < all.count; i++) {
        if (is_read[i] && type_in(values.items[i]->type, TRAINABLE)) {
            PUSH(arena, &read,
                 (Choice){model_name(job->model, all.items[i].tensor), all.items[i].tensor, values.items[i], false});
        }
    }
    return read;
}

/* A selector or a glob is held against the variables first, and against the other tensors only if none fits. */
static bool selects(const Job *job, const char *item, const Choice *choice, const ModelPorts *inputs,
                    bool among_variables) {
    const ModelVariable *variable = model_variable(job->model, choice->tensor);
    if (among_variables != (variable != NULL)) {
        return false;
    }
    if (*item != '@') {
        return model_glob_matches(job->model, item, choice->tensor, choice->key);
    }
    if (str_equal(item, "@inputs")) {
        return ports_contain(inputs, choice->tensor);
    }
    return variable ? variable->is_trainable
                    : str_equal(item, "@weights") && model_is_constant(job->model, choice->tensor) &&
                          rank_of(choice->value) >= 1;
}

/* What @inputs means under --unconnected zero. Elsewhere it leaves out unread inputs, so that labels need no feed. */
static Choices all_float_inputs(const Job *job, const ModelPorts *inputs) {
    Choices found = {0};
    for (const ModelPort *port = inputs->items; port < inputs->items + inputs->count; port++) {
        Value value = importer_try(job->importer, port->tensor) ? importer_value(job->importer, port->tensor) : NULL;
        if (value && type_in(value->type, TRAINABLE)) {
            PUSH(job->arena, &found, (Choice){model_name(job->model, port->tensor), port->tensor, value, false});
        }
    }
    return found;
}

/* What one glob or selector finds, which may be nothing. */
static Choices expand_selector(const Job *job, const char *item, const char *option) {
    if (*item == '@' && !str_equal(item, "@inputs") && !str_equal(item, "@weights") && !str_equal(item, "@trainable")) {
        fail(job->arena, "%s: there is no selector %s; there are @inputs, @weights and @trainable", option, item);
    }
    Arena *scratch = arena_child(job->arena);
    const Choices read = read_tensors(scratch, job);
    const ModelPorts inputs = model_inputs(job->model, false);
    const bool wants_unread = str_equal(item, "@inputs") && job->call->options->unconnected == UNCONNECTED_ZERO;
    Choices found = wants_unread ? all_float_inputs(job, &inputs) : (Choices){0};
    for (int round = 0; round < 2 && found.count == 0; round++) {
        for (int i = 0; i < read.count; i++) {
            if (selects(job, item, &read.items[i], &inputs, round == 0)) {
                PUSH(job->arena, &found, read.items[i]);
            }
        }
    }
    arena_free(scratch);
    if (str_equal(item, "@inputs") && found.count > 1) {
        qsort(found.items, found.count, sizeof(Choice), by_place_in_file);
    }
    return found;
}

typedef struct Selection {
    const Job *job;
    Strings excluded_globs;
    HashMap excluded; /* by the model's own name for each tensor, since a user may type another */
    HashMap taken;    /* by key */
    Choices chosen;
} Selection;

static void exclude(Selection *s, const char *item, const char *option) {
    const Job *job = s->job;
    if (*item == '@') {
        const Choices found = expand_selector(job, item, option);
        for (int i = 0; i < found.count; i++) {
            hash_map_put(job->arena, &s->excluded, found.items[i].key, item);
        }
    } else if (is_glob(job->model, item)) {
        PUSH(job->arena, &s->excluded_globs, item);
    } else {
        const TensorIds found = model_lookup(job->model, item);
        for (int i = 0; i < found.count; i++) {
            hash_map_put(job->arena, &s->excluded, model_name(job->model, found.items[i]), item);
        }
    }
}

static bool is_excluded(const Selection *s, const Choice *choice) {
    const char *name = model_name(s->job->model, choice->tensor);
    for (int i = 0; i < s->excluded_globs.count; i++) {
        const char *glob = s->excluded_globs.items[i];
        if (glob_matches(glob, choice->key) || model_glob_matches(s->job->model, glob, choice->tensor, name)) {
            return true;
        }
    }
    return hash_map_get(&s->excluded, name) != NULL;
}

static void include(Selection *s, Choice choice) {
    if (!hash_map_get(&s->taken, choice.key) && !is_excluded(s, &choice)) {
        choice.value = importer_value(s->job->importer, choice.tensor);
        hash_map_put(s->job->arena, &s->taken, choice.key, choice.key);
        PUSH(s->job->arena, &s->chosen, choice);
    }
}

static Selection begin_selection(const Job *job, const Strings *items, const char *option) {
    Selection selection = {job};
    for (int i = 0; i < items->count; i++) {
        if (*items->items[i] == '!') {
            exclude(&selection, items->items[i] + 1, option);
        }
    }
    return selection;
}

Choices select_tensors(const Job *job, const Strings *items, const char *option) {
    Selection selection = begin_selection(job, items, option);
    for (int i = 0; i < items->count; i++) {
        const char *item = items->items[i];
        if (*item == '!') {
            continue;
        }
        if (*item != '@' && !is_glob(job->model, item)) {
            include(&selection, (Choice){item, model_find(job->model, item, option), NULL, true});
            continue;
        }
        const Choices found = expand_selector(job, item, option);
        if (found.count == 0) {
            fail(job->arena, "%s: %s matches no float tensor that the outputs read%s", option, item,
                 str_equal(item, "@weights") ? "" : "; name one, or try @weights");
        }
        for (int j = 0; j < found.count; j++) {
            include(&selection, found.items[j]);
        }
    }
    return selection.chosen;
}

/* A derivative by a tensor that takes rows has the row's shape, without the axis that the tensor may need. */
static Value watched_value(const Job *job, const Choice *source) {
    for (int i = 0; i < job->each.count; i++) {
        if (same_tensor(job->each.items[i].tensor, source->tensor)) {
            return job->each.items[i].input;
        }
    }
    return source->value;
}

/* An input that only gives indices or a mask is no part of a model's gradient, though it may be a float. */
static void add_connected_inputs(const Job *job, Strings *items) {
    const Choices inputs = expand_selector(job, "@inputs", "--wrt");
    const bool *connected =
        tape_connections(&(Tape){job->graph, values_of(job->arena, &job->outputs), values_of(job->arena, &inputs)});
    if (inputs.count > 0) {
        PUSH(job->arena, items, "@inputs");
    }
    for (int i = 0; i < inputs.count; i++) {
        if (!connected[i]) {
            PUSH(job->arena, items, formatted(job->arena, "!%s", inputs.items[i].key));
        }
    }
}

/* A check takes the inputs too, since a wrong rule may stand before the first variable. A frozen graph that takes only
 * integers still has gradients to check. */
static void add_default_selectors(const Job *job, Strings *items) {
    const bool has_variables = expand_selector(job, "@trainable", "--wrt").count > 0;
    if (has_variables && job->kind == JOB_CHECKS) {
        add_connected_inputs(job, items);
    }
    const bool needs_weights =
        job->kind == JOB_CHECKS && !has_variables && !expand_selector(job, "@inputs", "--wrt").count;
    PUSH(job->arena, items, has_variables ? "@trainable" : needs_weights ? "@weights" : "@inputs");
}

Choices select_sources(const Job *job, const Strings *items) {
    Strings all = {0};
    bool has_inclusion = false;
    for (int i = 0; i < items->count; i++) {
        PUSH(job->arena, &all, items->items[i]);
        has_inclusion |= *items->items[i] != '!';
    }
    if (!has_inclusion) {
        add_default_selectors(job, &all);
    }
    const Choices sources = select_tensors(job, &all, "--wrt");
    Strings keys = {0};
    for (Choice *source = sources.items; source < sources.items + sources.count; source++) {
        if (!type_in(source->value->type, TRAINABLE)) {
            fail(job->arena, "--wrt: '%s' is %s, and only floats have gradients", source->key,
                 type_name(source->value->type));
        }
        source->value = watched_value(job, source);
        source->value->is_watched = true;
        PUSH(job->arena, &keys, source->key);
    }
    if (keys.count == 0) {
        fail(job->arena, "--wrt: the exclusions leave nothing");
    }
    if (!has_inclusion && keys.count > 1) {
        note("chose --wrt %s", joined(job->arena, &keys, NAMES_SHOWN));
    }
    return sources;
}

Strings unread_variables(const Job *job, const Choices *sources, const Strings *items) {
    Selection selection = begin_selection(job, items, "--wrt");
    const Choices read = read_tensors(job->arena, job);
    for (int i = 0; i < read.count + sources->count; i++) {
        const Choice *known = i < read.count ? &read.items[i] : &sources->items[i - read.count];
        hash_map_put(job->arena, &selection.excluded, model_name(job->model, known->tensor), known);
    }
    Strings unread = {0};
    for (int i = 0; i < job->model->variables.count; i++) {
        const ModelVariable *variable = &job->model->variables.items[i];
        const Choice choice = {variable->name, variable->tensor};
        const bool is_float = type_in(importer_declared(job->importer, choice.tensor).type, TRAINABLE);
        if (variable->is_trainable && is_float && !is_excluded(&selection, &choice)) {
            PUSH(job->arena, &unread, choice.key);
        }
    }
    return unread;
}

void fail_as_unconnected(const Tape *tape, const Choice *source, const char *way_out) {
    Arena *arena = tape->graph->arena;
    const Node *cut = tape_find_cut(tape, source->value);
    const char *cause = cut && cut->origin
                            ? formatted(arena, ": node '%s' (%s) cuts the path", cut->origin->name, cut->origin->type)
                            : "";
    fail(arena, "the outputs do not depend on '%s'%s; %s", source->key, cause, way_out);
}
