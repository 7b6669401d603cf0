#include "autodiff/lost.h"

#include "graph/flow.h"
#include "ops/static_values.h"

#define IS_ONE_OF(op, ...) is_one_of(op, (const char *const[]){__VA_ARGS__, NULL})

static bool is_one_of(const char *op, const char *const *names) {
    while (*names && !str_equal(*names, op)) {
        names++;
    }
    return *names != NULL;
}

static bool rounds(const Node *n) {
    return IS_ONE_OF(n->op->name, "Round", "Rint", "Floor", "Ceil", "Sign", "FloorDiv", "TruncateDiv");
}

static bool is_number(Value value, double number) {
    double known = 0;
    return known_scalar(value, &known) && known == number;
}

/* Returns the input that an output repeats with the same numbers, or NULL if there is none. */
static Value handed_on(Value y) {
    const Node *n = y->node;
    if (IS_ONE_OF(n->op->name, "Identity", "IdentityN", "Snapshot", "StopGradient", "EnsureShape", "Reshape",
                  "CheckNumerics", "Cast")) {
        return n->x[y->index];
    }
    const bool multiplies = str_equal(n->op->name, "Mul");
    for (int i = 0; i < 2 && (multiplies || IS_ONE_OF(n->op->name, "Add", "AddV2")); i++) {
        if (is_number(n->x[i], multiplies)) {
            return n->x[1 - i];
        }
    }
    return NULL;
}

/* The IdentityN of a custom gradient takes its results first, and then its arguments. */
static bool is_argument(const Node *wrapper, int result, Value value) {
    bool found = false;
    for (int i = result + 1; i < wrapper->x_count; i++) {
        found |= wrapper->x[i] == value;
    }
    return found;
}

static bool wraps_identity(const Node *wrapper, int result) {
    Value value = wrapper->x[result];
    while (value && !is_argument(wrapper, result, value)) {
        value = handed_on(value);
    }
    return value != NULL;
}

/* Which values depend on the arguments of a custom gradient, and which do so through a step function, such as
 * rounding. */
typedef struct Influence {
    int first; /* The arrays begin at the value with this id. */
    bool *varies;
    bool *is_stepped;
} Influence;

static bool is_marked(const Influence *influence, const bool *marks, Value value) {
    return value->id >= influence->first && marks[value->id - influence->first];
}

static bool has_step_function(const Node *n);

static bool contains_step_function(const Function *f) {
    bool holds = false;
    for (int i = 0; i < f->graph->nodes.count && !holds; i++) {
        holds = f->graph->nodes.items[i]->name && has_step_function(f->graph->nodes.items[i]);
    }
    return holds;
}

static bool has_step_function(const Node *n) {
    bool holds = (rounds(n) && type_in(n->y[0]->type, TRAINABLE)) ||
                 (str_equal(n->op->name, "Cast") && n->x[0]->type == TYPE_BOOL && type_in(n->y[0]->type, TRAINABLE));
    for (int i = 0; n->flow && i < n->flow->function_count; i++) {
        holds |= contains_step_function(&n->flow->functions[i]);
    }
    return holds;
}

/* Propagates the influence through one node. A float that depends on the arguments only through integers or booleans is
 * a step function too, such as the nearest entry of a codebook. */
static void spread(const Influence *influence, const Node *n) {
    bool varies = false;
    bool varies_smoothly = false;
    bool is_stepped = false;
    for (int i = 0; i < n->x_count; i++) {
        const bool input_varies = is_marked(influence, influence->varies, n->x[i]);
        varies |= input_varies;
        varies_smoothly |= input_varies && !type_in(n->x[i]->type, INTEGERS | BOOLEANS);
        is_stepped |= is_marked(influence, influence->is_stepped, n->x[i]);
    }
    varies &= !IS_ONE_OF(n->op->name, "Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike");
    for (int i = 0; i < n->y_count && varies; i++) {
        const int at = n->y[i]->id - influence->first;
        if (at >= 0) {
            influence->varies[at] = true;
            influence->is_stepped[at] =
                is_stepped || has_step_function(n) || (type_in(n->y[i]->type, TRAINABLE) && !varies_smoothly);
        }
    }
}

static bool wraps_step_function(Arena *arena, const Node *wrapper, int result) {
    Value end = wrapper->x[result];
    Value earliest = end;
    for (int i = result + 1; i < wrapper->x_count; i++) {
        earliest = wrapper->x[i]->id < earliest->id ? wrapper->x[i] : earliest;
    }
    Arena *scratch = arena_child(arena);
    const int count = wrapper->graph->value_count - earliest->id;
    const Influence influence = {earliest->id, NEW_ARRAY(scratch, bool, count), NEW_ARRAY(scratch, bool, count)};
    for (int id = earliest->node->id; id <= end->node->id; id++) {
        const Node *n = wrapper->graph->nodes.items[id];
        spread(&influence, n);
        for (int i = 0; i < n->y_count; i++) {
            if (n->y[i] != end && is_argument(wrapper, result, n->y[i])) {
                influence.varies[n->y[i]->id - influence.first] = true;
                influence.is_stepped[n->y[i]->id - influence.first] = false;
            }
        }
    }
    const bool is_stepped = is_marked(&influence, influence.is_stepped, end);
    arena_free(scratch);
    return is_stepped;
}

/* Whether a node only passes its input on. The importer may put the rule of a node that it took apart on an Identity,
 * and the origin then names the real op. */
static bool only_hands_on(const Node *n) {
    const char *op = str_equal(n->op->name, "Identity") && n->origin ? n->origin->type : n->op->name;
    return str_equal(op, n->op->name)
               ? n->y_count == 1 && handed_on(n->y[0])
               : IS_ONE_OF(op, "ReadVariableOp", "Enter", "Exit", "Switch", "Merge", "NextIteration");
}

/* Returns why the lost rule must have differed from the derivative of the forward ops, or NULL if they do not show
 * that. Nobody writes a custom gradient for an identity or a step function in order to get the usual one. */
static const char *reason_for_rule(Arena *arena, const Node *n, const Value *dy) {
    static const char identity[] = "its forward ops are an identity";
    static const char step[] = "its forward ops hold a step";
    if (!str_equal(n->op->name, "IdentityN")) {
        return only_hands_on(n) ? identity : has_step_function(n) ? step : NULL;
    }
    for (int i = 0; i < n->y_count; i++) {
        if (dy[i] && (wraps_identity(n, i) || i == n->y_count - 1)) {
            return identity;
        }
        if (dy[i] && wraps_step_function(arena, n, i)) {
            return step;
        }
    }
    return NULL;
}

void report_lost_rule(Arena *arena, const Node *n, const Value *dy, const TapeOptions *options) {
    const char *lost = formatted(arena, "its custom rule '%s' was lost when the model was saved", n->rule->name);
    if (options->refuses_lost) {
        fail(arena, "%s; --lost-gradients warn goes on without it", lost);
    }
    const char *reason = options->refuses_lost_if_needed ? reason_for_rule(arena, n, dy) : NULL;
    if (reason) {
        fail(arena,
             "%s, and must have mattered, since %s; give one under `gradients` in gtape.yaml, or go on without it "
             "with --lost-gradients warn",
             lost, reason);
    }
    warn(arena, "%s; taking the derivative of its forward ops", lost);
}
