/* The custom gradient rules that a pullback passes through, each as a pullback of its own. */
#ifndef GTAPE_CHECK_CUSTOM_RULES_H
#define GTAPE_CHECK_CUSTOM_RULES_H

#include "check/evaluation.h"
#include "check/path.h"

/* A node with a custom rule, or a loop or a branch that holds some. */
typedef struct RuledNode {
    const Node *node;
    int position; /* This is its position among the path's nodes. */
    const Pullback *
        pullback; /* It goes from the node's arguments to its results, and is NULL if the node cannot be taken alone. */
    bool iterates;      /* The function that its rule stands for has a loop. */
    int first_argument; /* Both are positions in the lists that CustomRules keeps for all nodes. */
    int first_result;
} RuledNode;

typedef struct CustomRules {
    Arena *arena;
    const Pullback *whole;
    Path path;
    VECTOR(RuledNode) nodes;
    bool are_isolated; /* The nodes' pullbacks have been built. */
    Values arguments;
    Values results;
    const double *usual_sizes; /* These are the arguments' sizes at the first point, once they are noted. */
    const Value *upstream;     /* The gradients that reach the results are built when first needed. */
} CustomRules;

/* Returns NULL if the gradients pass through no custom rule. */
CustomRules *custom_rules_of(Arena *arena, const Pullback *whole);

/* Builds the nodes' pullbacks, if that has not been done. */
void isolate_rules(CustomRules *rules);

/* A node's pullback, or another over the same tape, computed forward on these arguments. NULL if it cannot be. */
Evaluation *evaluate_alone(Arena *arena, const Evaluator *point, const Evaluation *whole, const Pullback *pullback,
                           const Tensor *const *arguments, int series);

/* Computes the arguments of all nodes, and notes their sizes as the usual ones. NULL if they cannot be computed. */
const Tensor **note_usual_arguments(Arena *arena, CustomRules *rules, const Evaluator *point);

/* A rule is held to account on arguments of these sizes, and of those that the model usually gives it. Below them it
 * may add a small number to stay finite, and far above them it may rely on a limit. */
#define SMALLEST_ARGUMENT 1e-2
#define LARGEST_ARGUMENT 1e5

/* `arguments` are those of all nodes. */
bool has_extreme_argument(const CustomRules *rules, const RuledNode *ruled, const Tensor *const *arguments);

#endif
