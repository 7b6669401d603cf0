#include "check/path.h"

#include "autodiff/walk.h"
#include "check/evaluator.h"
#include "ops/list.h"

static bool has_marked_output(const Node *n, const bool *marks) {
    for (int i = 0; i < n->y_count; i++) {
        if (marks[n->y[i]->id]) {
            return true;
        }
    }
    return false;
}

/* The values that a node hands gradients to. */
static Values operands_of(Arena *arena, const Node *n) {
    if (!is_transparent(n)) {
        return value_span(n->x, n->x_count);
    }
    Values inner = {0};
    for (int i = 0; i < n->y_count; i++) {
        PUSH(arena, &inner, n->y[i]->inner);
    }
    return inner;
}

Path path_of(Arena *arena, const Tape *tape) {
    const Walk walk = walk_begin(tape);
    const bool *varies = walk_record(&walk, tape->sources.items, tape->sources.count);
    const bool *matters = walk_ancestors(&walk, false);
    bool *is_on_path = NEW_ARRAY(arena, bool, walk.value_count);
    bool *is_target = NEW_ARRAY(arena, bool, walk.value_count);
    Path path = {*tape, .is_on_path = is_on_path, is_target, walk.value_count};
    for (int id = 0; id < walk.value_count; id++) {
        is_on_path[id] = varies[id] && matters[id];
    }
    for (int i = 0; i < tape->targets.count; i++) {
        is_target[tape->targets.items[i]->id] = true;
    }
    for (int id = 0; id < walk.node_count; id++) {
        Node *n = tape->graph->nodes.items[id];
        const Values operands = has_marked_output(n, is_on_path) ? operands_of(walk.scratch, n) : (Values){0};
        bool passes_on = false;
        for (int i = 0; i < operands.count; i++) {
            passes_on |= is_on_path[operands.items[i]->id];
        }
        if (passes_on) {
            PUSH(arena, &path.nodes, n);
        }
    }
    arena_free(walk.scratch);
    return path;
}

const bool *path_varying(Arena *arena, const Path *path, int source) {
    const Walk walk = walk_begin(&path->tape);
    const bool *values = walk_record(&walk, &path->tape.sources.items[source], 1);
    bool *varies = NEW_ARRAY(arena, bool, path->nodes.count);
    for (int i = 0; i < path->nodes.count; i++) {
        varies[i] = has_marked_output(path->nodes.items[i], values);
    }
    arena_free(walk.scratch);
    return varies;
}

/* A tape in the making. The arrays are by a value's id. */
typedef struct Cutting {
    Arena *arena;
    Arena *scratch;
    const Path *path;
    Tape tape;
    bool *is_inside;
    bool *is_listed;
} Cutting;

/* A loop gains outputs whenever it is differentiated, and those are newer than the path. */
static bool is_on(const Path *path, Value value) {
    return value->id < path->value_count && path->is_on_path[value->id];
}

static void add_sources(Cutting *c, Values operands) {
    for (int i = 0; i < operands.count; i++) {
        Value x = operands.items[i];
        if (!is_on(c->path, x) || c->is_inside[x->id] || c->is_listed[x->id]) {
            continue;
        }
        c->is_listed[x->id] = true;
        if (is_list(x)) {
            add_sources(c, operands_of(c->scratch, x->node));
        } else {
            PUSH(c->arena, &c->tape.sources, x);
        }
    }
}

static void add_target(Cutting *c, Value y) {
    if (!c->is_listed[y->id]) {
        c->is_listed[y->id] = true;
        PUSH(c->arena, &c->tape.targets, y);
    }
}

static void take_inside(Cutting *c, const Node *n) {
    for (int i = 0; i < n->y_count; i++) {
        if (is_on(c->path, n->y[i])) {
            c->is_inside[n->y[i]->id] = true;
            if (c->path->is_target[n->y[i]->id]) {
                add_target(c, n->y[i]);
            }
        }
    }
}

/* A later node that reads a list from inside is taken in too. */
static void add_targets(Cutting *c, const Node *reader) {
    const Values operands = operands_of(c->scratch, reader);
    for (int i = 0; i < operands.count; i++) {
        Value x = operands.items[i];
        if (is_on(c->path, x) && c->is_inside[x->id] && is_list(x)) {
            take_inside(c, reader);
        } else if (is_on(c->path, x) && c->is_inside[x->id]) {
            add_target(c, x);
        }
    }
}

static Cutting begin_cutting(Arena *arena, const Path *path) {
    Arena *scratch = arena_child(arena);
    return (Cutting){arena,
                     scratch,
                     path,
                     {path->tape.graph, .options = path->tape.options},
                     NEW_ARRAY(scratch, bool, path->value_count),
                     NEW_ARRAY(scratch, bool, path->value_count)};
}

static Tape end_cutting(Cutting *c, int end) {
    for (int i = end; i < c->path->nodes.count; i++) {
        add_targets(c, c->path->nodes.items[i]);
    }
    c->tape.held = c->tape.sources;
    arena_free(c->scratch);
    return c->tape;
}

Tape tape_over_segment(Arena *arena, const Path *path, int first, int end) {
    Cutting c = begin_cutting(arena, path);
    for (int i = first; i < end; i++) {
        add_sources(&c, operands_of(c.scratch, path->nodes.items[i]));
        take_inside(&c, path->nodes.items[i]);
    }
    return end_cutting(&c, end);
}

/* A custom gradient is an IdentityN of a function's results and then its arguments. So an input that follows from later
 * ones is no argument. */
static Values arguments_of(Arena *arena, const Path *path, const Node *n) {
    for (int first = 0; n->rule && str_equal(n->op->name, "IdentityN") && first < n->x_count; first++) {
        Values later = {0};
        for (int i = first + 1; i < n->x_count; i++) {
            if (is_on(path, n->x[i])) {
                PUSH(arena, &later, n->x[i]);
            }
        }
        const Tape function = {path->tape.graph, value_span(n->x + first, 1), later};
        const bool is_result = later.count > 0 && memchr(tape_dependences(&function), true, later.count);
        if (is_on(path, n->x[first]) && !is_result) {
            return value_span(n->x + first, n->x_count - first);
        }
    }
    return value_span(n->x, n->x_count);
}

Tape tape_over_node(Arena *arena, const Path *path, int position) {
    Cutting c = begin_cutting(arena, path);
    add_sources(&c, arguments_of(c.scratch, path, path->nodes.items[position]));
    take_inside(&c, path->nodes.items[position]);
    return end_cutting(&c, position + 1);
}
