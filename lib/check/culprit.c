#include "check/culprit.h"

#include "base/text.h"
#include "graph/flow.h"
#include "tape/derivatives.h"
#include "tape/walk.h"

/* The search among the nodes of a round that has failed. The arrays are by a value's id. */
typedef struct Search {
    const Round *round;
    const bool *varies;
    const bool *matters;
    bool keeps_upstream; /* nodes get the gradients that reach them in the round, instead of random ones */
} Search;

typedef struct Suspect {
    Arena *arena;
    const Search *search;
    const Node *node;
    bool is_wrong;
} Suspect;

static Values varying_inputs(const Suspect *s, int first) {
    Values inputs = {0};
    for (int i = first; i < s->node->x_count; i++) {
        if (type_in(s->node->x[i]->type, TRAINABLE) && s->search->varies[s->node->x[i]->id]) {
            PUSH(s->arena, &inputs, s->node->x[i]);
        }
    }
    return inputs;
}

/* A custom gradient is an IdentityN of a function's results and then its arguments, and stands for that function. So
 * an input that follows from later ones is no argument. */
static Values arguments_of(const Suspect *s) {
    const Node *n = s->node;
    int first = 0;
    for (; n->rule && same(n->op->name, "IdentityN") && first < n->x_count; first++) {
        const Values later = varying_inputs(s, first + 1);
        const Tape tape = {s->search->round->tape.graph, value_span(n->x + first, 1), later};
        const bool is_idle = !type_in(n->x[first]->type, TRAINABLE) || !s->search->varies[n->x[first]->id];
        if (!is_idle && !(later.count && memchr(tape_dependences(&tape), true, later.count))) {
            break;
        }
    }
    return varying_inputs(s, first < n->x_count ? first : 0);
}

/* As constants, so that they stay as they are while the node's inputs move. */
static const Value *gradients_reaching(const Round *r, Values values) {
    Tape tape = r->tape;
    tape.sources = values;
    Value *gradients = derive_gradients(&tape, r->upstream, 1);
    const Tensor **numbers = rig_compute(&r->checker->rig, tape.graph->arena, value_span(gradients, values.count));
    for (int i = 0; i < values.count; i++) {
        gradients[i] = graph_constant(tape.graph, numbers[i]);
    }
    return gradients;
}

static void examine(void *argument) {
    Suspect *s = argument;
    const Node *n = s->node;
    const Round *whole = s->search->round;
    Checker alone = *whole->checker;
    alone.tape = (Tape){alone.tape.graph, .sources = arguments_of(s), .options = alone.tape.options};
    alone.tape.held = alone.tape.sources;
    for (int i = 0; i < n->y_count; i++) {
        if (type_in(n->y[i]->type, TRAINABLE) && s->search->matters[n->y[i]->id]) {
            PUSH(s->arena, &alone.tape.targets, n->y[i]);
        }
    }
    const Value *upstream = s->search->keeps_upstream ? gradients_reaching(whole, alone.tape.targets) : NULL;
    alone.rig = rig_cut_at(&alone.rig, s->arena, alone.tape.sources);
    const Round round = round_begin(s->arena, &alone, alone.tape, upstream);
    for (int i = 0; i < alone.tape.sources.count && !s->is_wrong; i++) {
        const Question question = round_question(&round, i);
        s->is_wrong = compare_with_differences(s->arena, &question).verdict == DIFFERS;
    }
}

/* A node that cannot be checked alone is not accused. */
static bool is_wrong(Arena *arena, const Search *search, const Node *n) {
    Suspect suspect = {arena_child(arena), search, n};
    attempt_optional(arena_context(arena), examine, &suspect);
    arena_free(suspect.arena);
    return suspect.is_wrong;
}

static void gather_ruled(Arena *arena, const Flow *flow, Nodes *ruled) {
    for (const Function *f = flow->functions; f < flow->functions + flow->function_count; f++) {
        for (int id = 0; id < f->graph->nodes.count; id++) {
            Node *n = f->graph->nodes.items[id];
            if (n->rule && n->origin) {
                PUSH(arena, ruled, n);
            } else if (n->flow) {
                gather_ruled(arena, n->flow, ruled);
            }
        }
    }
}

/* In a loop or a branch, the custom rule that makes it wrong when it is the only one in force. */
static const Node *wrong_within(Arena *arena, const Search *search, const Node *n) {
    Nodes ruled = {0};
    gather_ruled(arena, n->flow, &ruled);
    const Rule **rules = NEW_ARRAY(arena, const Rule *, ruled.count);
    for (int i = 0; i < ruled.count; i++) {
        rules[i] = ruled.items[i]->rule;
        ruled.items[i]->rule = NULL;
    }
    const Node *culprit = n;
    for (int i = 0; i < ruled.count && culprit == n; i++) {
        ruled.items[i]->rule = rules[i];
        culprit = is_wrong(arena, search, n) ? ruled.items[i] : n;
        ruled.items[i]->rule = NULL;
    }
    for (int i = 0; i < ruled.count; i++) {
        ruled.items[i]->rule = rules[i];
    }
    return culprit;
}

static bool lies_between(const Search *search, const Node *n) {
    for (int i = 0; i < n->y_count; i++) {
        if (search->varies[n->y[i]->id] && search->matters[n->y[i]->id]) {
            return true;
        }
    }
    return false;
}

/* Among the custom rules, and the loops and branches that may hold them; or among the model's other nodes. */
static const Node *first_wrong(const Walk *walk, const Search *search, bool among_custom) {
    for (int id = 0; id < walk->node_count; id++) {
        const Node *n = walk->tape->graph->nodes.items[id];
        const bool is_suspect = n->rule || n->flow ? among_custom : !among_custom && n->name;
        if (is_suspect && n->origin && lies_between(search, n) && is_wrong(walk->scratch, search, n)) {
            return n->flow && !n->rule ? wrong_within(walk->scratch, search, n) : n;
        }
    }
    return NULL;
}

const char *find_culprit(const Round *round, Value source) {
    const Walk walk = walk_begin(&round->tape);
    const Search search = {round, walk_record(&walk, &source, 1), walk_ancestors(&walk, true)};
    /* A rule that clips its gradient is wrong only for large ones. */
    const Search as_it_ran = {round, search.varies, search.matters, .keeps_upstream = true};
    const Node *culprit = first_wrong(&walk, &search, true);
    culprit = culprit ? culprit : first_wrong(&walk, &as_it_ran, true);
    culprit = culprit ? culprit : first_wrong(&walk, &search, false);
    arena_free(walk.scratch);
    return culprit ? culprit->origin->name : NULL;
}
