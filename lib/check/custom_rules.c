#include "check/custom_rules.h"

#include "check/directions.h"
#include "graph/flow.h"

#include <math.h>

/* Each pullback takes a walk over the whole graph. The later nodes are checked only as a part of it. */
enum { MOST_ISOLATED = 256 };

CustomRules *custom_rules_of(Arena *arena, const Pullback *whole) {
    if (!whole->has_custom_rules) {
        return NULL;
    }
    CustomRules *rules = CLONE(arena, CustomRules, (&(CustomRules){arena, whole, path_of(arena, &whole->tape)}));
    for (int i = 0; i < rules->path.nodes.count; i++) {
        const Node *n = rules->path.nodes.items[i];
        if (has_custom_rule(n) || ruled_nodes_within(arena, n).count > 0) {
            PUSH(arena, &rules->nodes, (RuledNode){n, i});
        }
    }
    return rules->nodes.count > 0 ? rules : NULL;
}

typedef struct Isolation {
    CustomRules *rules;
    RuledNode *ruled;
} Isolation;

static bool has_loop(Arena *arena, const Tape *tape) {
    const Path path = path_of(arena, tape);
    for (int i = 0; i < path.nodes.count; i++) {
        if (is_loop(path.nodes.items[i])) {
            return true;
        }
    }
    return false;
}

static void isolate(void *argument) {
    CustomRules *rules = ((Isolation *)argument)->rules;
    RuledNode *ruled = ((Isolation *)argument)->ruled;
    const Tape tape = tape_over_node(rules->arena, &rules->path, ruled->position);
    const Pullback pullback = pullback_new(&tape);
    Arena *scratch = arena_child(rules->arena);
    ruled->iterates =
        has_custom_rule(ruled->node) && has_loop(scratch, &(Tape){tape.graph, tape.targets, tape.sources});
    arena_free(scratch);
    ruled->first_argument = rules->arguments.count;
    ruled->first_result = rules->results.count;
    for (int i = 0; i < tape.sources.count; i++) {
        PUSH(rules->arena, &rules->arguments, tape.sources.items[i]);
    }
    for (int i = 0; i < tape.targets.count; i++) {
        PUSH(rules->arena, &rules->results, tape.targets.items[i]);
    }
    ruled->pullback = CLONE(rules->arena, Pullback, &pullback);
}

void isolate_rules(CustomRules *rules) {
    for (int i = 0; i < min_i64(rules->nodes.count, MOST_ISOLATED) && !rules->are_isolated; i++) {
        attempt_optional(arena_context(rules->arena), isolate, &(Isolation){rules, &rules->nodes.items[i]});
    }
    rules->are_isolated = true;
}

Evaluation *evaluate_alone(Arena *arena, const Evaluator *point, const Evaluation *whole, const Pullback *pullback,
                           const Tensor *const *arguments, int series) {
    const Evaluator cut = evaluator_with(point, arena, pullback->tape.sources, arguments);
    return evaluate_forward(arena, pullback, &cut, whole->tolerance, series);
}

const Tensor **note_usual_arguments(Arena *arena, CustomRules *rules, const Evaluator *point) {
    isolate_rules(rules);
    const Tensor **arguments = evaluator_try(point, arena, rules->arguments, NULL);
    double *sizes = NEW_ARRAY(rules->arena, double, rules->arguments.count);
    for (int i = 0; arguments && i < rules->arguments.count; i++) {
        sizes[i] = largest_size(reals_of(arena, arguments[i]));
    }
    rules->usual_sizes = sizes;
    return arguments;
}

bool has_extreme_argument(const CustomRules *rules, const RuledNode *ruled, const Tensor *const *arguments) {
    for (int i = ruled->first_argument; i < ruled->first_argument + ruled->pullback->tape.sources.count; i++) {
        const double usual = rules->usual_sizes && rules->usual_sizes[i] > 0 ? rules->usual_sizes[i] : 1;
        const double size = largest_size(reals_of(rules->arena, arguments[i]));
        if (size > fmax(LARGEST_ARGUMENT, 10 * usual) || (size > 0 && size < fmin(SMALLEST_ARGUMENT, usual / 10))) {
            return true;
        }
    }
    return false;
}
