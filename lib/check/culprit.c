#include "check/culprit.h"

#include "base/text.h"
#include "check/round.h"
#include "graph/flow.h"
#include "tape/walk.h"

typedef struct Suspect {
    Arena *arena;
    const Checker *checker;
    const Node *node;
    const bool *varies;
    bool is_wrong;
} Suspect;

/* A custom gradient is an IdentityN of a function's results and then its arguments, and stands for that function. */
static int result_count(Graph *g, const Node *n) {
    int count = 0;
    while (n->rule && same(n->op->name, "IdentityN") && count + 1 < n->x_count) {
        const Values later = value_span(n->x + count + 1, n->x_count - count - 1);
        if (!memchr(tape_dependences(&(Tape){g, value_span(n->x + count, 1), later}), true, later.count)) {
            break;
        }
        count++;
    }
    return count;
}

static void examine(void *argument) {
    Suspect *s = argument;
    const Node *n = s->node;
    const int results = result_count(s->checker->tape.graph, n);
    Checker alone = *s->checker;
    alone.tape = (Tape){alone.tape.graph, .options = alone.tape.options};
    for (int i = 0; i < (results ? results : n->y_count); i++) {
        if (type_in(n->y[i]->type, TRAINABLE)) {
            PUSH(s->arena, &alone.tape.targets, n->y[i]);
        }
    }
    for (int i = results; i < n->x_count; i++) {
        if (type_in(n->x[i]->type, TRAINABLE) && s->varies[n->x[i]->id]) {
            PUSH(s->arena, &alone.tape.sources, n->x[i]);
        }
    }
    alone.tape.held = alone.tape.sources;
    alone.rig = rig_cut_at(&alone.rig, s->arena, alone.tape.sources);
    const Round round = round_begin(s->arena, &alone, alone.tape, NULL);
    for (int i = 0; i < alone.tape.sources.count && !s->is_wrong; i++) {
        const Question question = round_question(&round, i);
        s->is_wrong = compare_with_differences(s->arena, &question).verdict == DIFFERS;
    }
}

/* A node that cannot be checked alone is not accused. */
static bool is_wrong(Arena *arena, const Checker *c, const Node *n, const bool *varies) {
    Suspect suspect = {arena_child(arena), c, n, varies};
    attempt(arena_context(arena), examine, &suspect);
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
static const Node *wrong_within(Arena *arena, const Checker *c, const Node *n, const bool *varies) {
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
        culprit = is_wrong(arena, c, n, varies) ? ruled.items[i] : n;
        ruled.items[i]->rule = NULL;
    }
    for (int i = 0; i < ruled.count; i++) {
        ruled.items[i]->rule = rules[i];
    }
    return culprit;
}

static bool lies_between(const Node *n, const bool *varies, const bool *matters) {
    for (int i = 0; i < n->y_count; i++) {
        if (varies[n->y[i]->id] && matters[n->y[i]->id]) {
            return true;
        }
    }
    return false;
}

/* Custom rules, and the loops and branches that may hold them, come first, as the likelier. */
static Nodes list_suspects(const Walk *walk, const bool *varies) {
    const bool *matters = walk_ancestors(walk, true);
    Nodes suspects = {0};
    for (int turn = 0; turn < 2; turn++) {
        for (int id = 0; id < walk->node_count; id++) {
            Node *n = walk->tape->graph->nodes.items[id];
            const bool is_likely = n->rule || n->flow;
            if (n->origin && (turn == 0 ? is_likely : !is_likely && n->name) && lies_between(n, varies, matters)) {
                PUSH(walk->scratch, &suspects, n);
            }
        }
    }
    return suspects;
}

const char *find_culprit(Arena *arena, const Checker *c, Value source) {
    const Walk walk = walk_begin(&c->tape);
    const bool *varies = walk_record(&walk, &source, 1);
    const Nodes suspects = list_suspects(&walk, varies);
    const Node *culprit = NULL;
    for (int i = 0; i < suspects.count && !culprit; i++) {
        culprit = is_wrong(arena, c, suspects.items[i], varies) ? suspects.items[i] : NULL;
    }
    if (culprit && culprit->flow && !culprit->rule) {
        culprit = wrong_within(walk.scratch, c, culprit, varies);
    }
    arena_free(walk.scratch);
    return culprit ? culprit->origin->name : NULL;
}
