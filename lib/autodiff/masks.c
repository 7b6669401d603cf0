#include "autodiff/masks.h"

#include "graph/pattern.h"
#include "ops/families.h"

/* The rules of these ops, applied to a support, give the supports of their inputs. Only the first can make a mask. */
#define SELECTING "SelectV2|Maximum|Minimum|Relu|Slice|StridedSlice|GatherV2"
#define REARRANGING "Reshape|Squeeze|ExpandDims|Transpose|ReverseV2|ConcatV2|Sum"

/* A NaN passes through each of these ops, as it does through most elementwise ones. */
#define KEEPING_ALL                                                                                                \
    REARRANGING "|BroadcastTo|Pad|MatMul|BatchMatMulV2|Conv2D|Conv3D|DepthwiseConv2dNative|AvgPool|MaxPool|Relu6|" \
                "Softmax|LogSoftmax"

typedef struct Supports {
    const Activity *activity;
    Graph *graph;
    bool *is_asked;
    bool *is_reached; /* Some reader of the value has been seen. */
    Value *supports;
} Supports;

bool is_elementwise(const Node *n) {
    return n->op->lower == lower_elementwise ||
           op_is(n, "Identity|EnsureShape|Cast|Real|RealDiv|Div|Pow|Sign|Square|Relu|Softplus|AddN");
}

static bool carries_supports(const Node *n) {
    return !n->rule && (is_elementwise(n) || op_is(n, SELECTING "|" REARRANGING));
}

/* A support is not followed back through a broadcast, where it would cost a reduction of the larger tensor. */
static bool is_stretched(const Node *n, Value x) {
    const Shape *y = n->y[0]->shape;
    bool differs = y->rank != x->shape->rank;
    for (int back = 1; back <= y->rank; back++) {
        differs |= size_from_end(x->shape, back) == 1 && size_from_end(y, back) != 1;
    }
    return differs && is_elementwise(n) && y->rank != UNKNOWN;
}

static void ask_downstream(const Supports *s) {
    for (int id = 0; id < s->activity->walk->node_count; id++) {
        const Node *n = s->graph->nodes.items[id];
        for (int i = 0; is_transparent(n) && i < n->y_count; i++) {
            s->is_asked[n->y[i]->id] |= n->y[i]->id < s->activity->walk->value_count && s->is_asked[n->y[i]->inner->id];
        }
        for (int i = 0; !is_transparent(n) && i < n->x_count; i++) {
            if (s->is_asked[n->x[i]->id] && carries_supports(n) && !is_stretched(n, n->x[i])) {
                s->is_asked[n->y[0]->id] = true;
            }
        }
    }
}

static void add_support(const Supports *s, Value x, Value support) {
    Value *sum = &s->supports[x->id];
    if (!s->is_asked[x->id] || !s->is_reached[x->id]) {
        *sum = s->is_asked[x->id] ? support : NULL;
    } else {
        *sum = *sum && support ? add(s->graph, *sum, support) : NULL;
    }
    s->is_reached[x->id] = true;
}

/* Returns the factor of a product that is a mask for the other input, or NULL. */
static Value masking_factor(const Activity *activity, const Node *n, int input) {
    Value factor = op_is(n, "Mul|_MulOrZero") ? n->x[1 - input] : NULL;
    return factor && !activity->varies[factor->id] && rank_of(factor) != 0 ? factor : NULL;
}

static Value input_support(const Supports *s, const Node *n, int input) {
    Graph *g = s->graph;
    Value x = n->x[input];
    Value support = s->supports[n->y[0]->id];
    Value factor = masking_factor(s->activity, n, input);
    if (is_stretched(n, x) || !(support || factor || op_is(n, SELECTING))) {
        return NULL;
    }
    support = support ? support : filled_like(g, n->y[0], 1);
    if (op_is(n, SELECTING "|" REARRANGING)) {
        Value *dx = NEW_ARRAY(g->arena, Value, n->x_count);
        bool *wanted = NEW_ARRAY(g->arena, bool, n->x_count);
        wanted[input] = true;
        n->op->gradient(g, &(Backward){n, n->x, n->y, &support, dx, wanted});
        return dx[input];
    }
    support = factor ? where_or_zero(g, compared(g, "NotEqual", factor, 0), support) : support;
    return cast(g, n->x_count == 1 ? support : summed_like(g, support, x), x->type);
}

static void pass_back(const Supports *s, const Node *n) {
    bool is_reached = false;
    for (int i = 0; i < n->y_count && n->y[i]->id < s->activity->walk->value_count; i++) {
        Value y = n->y[i];
        if (s->is_reached[y->id] && passes_back(s->activity->walk, y)) {
            is_reached = true;
            if (is_transparent(n)) {
                add_support(s, y->inner, s->supports[y->id]);
            }
        }
    }
    for (int i = 0; is_reached && !is_transparent(n) && i < n->x_count; i++) {
        Value x = n->x[i];
        if (s->activity->varies[x->id]) {
            add_support(s, x, s->is_asked[x->id] && carries_supports(n) ? input_support(s, n, i) : NULL);
        }
    }
}

static bool is_all_ones(Value upstream) {
    Match match = {0};
    return match_value(&match, "~1", upstream);
}

const Value *mask_supports(const Activity *activity, const bool *is_asked) {
    const Walk *walk = activity->walk;
    Graph *g = walk->tape->graph;
    const Supports s = {activity, g, CLONE_ARRAY(walk->scratch, bool, is_asked, walk->value_count),
                        NEW_ARRAY(walk->scratch, bool, walk->value_count),
                        NEW_ARRAY(walk->scratch, Value, walk->value_count)};
    ask_downstream(&s);
    for (int i = 0; i < walk->tape->targets.count; i++) {
        Value target = walk->tape->targets.items[i];
        Value upstream = activity->upstream && s.is_asked[target->id] ? activity->upstream[i] : NULL;
        const bool is_mask = upstream && !is_all_ones(upstream);
        add_support(&s, target, is_mask ? cast(g, compared(g, "NotEqual", upstream, 0), target->type) : NULL);
    }
    for (int id = walk->node_count - 1; id >= 0; id--) {
        pass_back(&s, g->nodes.items[id]);
    }
    return s.supports;
}

static bool discards(const Activity *activity, const Node *n) {
    return n->rule || op_is(n, "SelectV2") || !(is_elementwise(n) || op_is(n, KEEPING_ALL)) ||
           masking_factor(activity, n, 0) || masking_factor(activity, n, 1);
}

bool may_discard(const Activity *activity) {
    const Walk *walk = activity->walk;
    const Tape *tape = walk->tape;
    for (int i = 0; activity->upstream && i < tape->targets.count; i++) {
        if (activity->upstream[i] && !is_all_ones(activity->upstream[i])) {
            return true;
        }
    }
    bool *is_mixed = NEW_ARRAY(walk->scratch, bool, tape->graph->value_count);
    for (int id = 0; id < walk->node_count; id++) {
        const Node *n = tape->graph->nodes.items[id];
        const bool is_applied = activity->uses[id] != NOT_BY_ITSELF;
        bool reads_mixed = n->flow != NULL;
        for (int i = 0; i < n->x_count; i++) {
            reads_mixed |= is_mixed[n->x[i]->id];
        }
        if (is_applied && reads_mixed && discards(activity, n)) {
            return true;
        }
        const bool mixes = is_applied && !reads_mixed && !is_elementwise(n) && !only_moves(n);
        for (int i = 0; i < n->y_count; i++) {
            is_mixed[n->y[i]->id] = reads_mixed || mixes || (n->y[i]->inner && is_mixed[n->y[i]->inner->id]);
        }
    }
    return false;
}
