/* Finds how each value of a graph varies between rows, and so how each node is to be batched. It adds no nodes. */
#ifndef GTAPE_BATCHING_VARIATION_H
#define GTAPE_BATCHING_VARIATION_H

#include "graph/graph.h"

/* Each kind covers those before it. */
typedef enum {
    ROWS_UNSEEN,    /* The survey has not met the value. */
    ROWS_UNRELATED, /* It is not computed from the rows. */
    ROWS_SHARED,    /* It is the same for all rows, as their shape is. */
    /* The rows have one shape, and lie along a new first axis. A list of this kind is one list of such stacks. */
    ROWS_STACKED,
    ROWS_RAGGED, /* The rows may differ in shape, so they are the elements of a list. */
} VariationKind;

typedef struct Variation {
    VariationKind kind;
    /* A stacked value has tensors of this type, inside so many lists. A list's own type tells neither. */
    DType element;
    int depth;
} Variation;

typedef enum {
    TREAT_AS_SHARED, /* Nothing that it reads differs between rows. */
    TREAT_AS_ALIAS,  /* It is composite, and its decomposition is batched. */
    TREAT_BY_RULE,
    TREAT_AS_FLOW, /* It is a loop or a branch that all rows take together. */
    TREAT_ROW_BY_ROW,
} TreatmentKind;

typedef struct Treatment {
    TreatmentKind kind;
    const struct BatchRule *rule;
    struct RowSurvey *functions; /* A loop or a branch has one for each of its functions. */
} Treatment;

typedef struct RowSurvey {
    Arena *arena;
    const Graph *graph;
    VECTOR(Variation) values; /* These two are indexed by id. */
    VECTOR(Treatment) nodes;
    bool splits_lists; /* A node that goes row by row reads a list of stacks. */
} RowSurvey;

/* Begins a survey in which the `rows` are stacked. */
RowSurvey survey_new(const Graph *g, Values rows);

/* Takes in the nodes that the graph has gained. */
void survey_extend(RowSurvey *survey);

Variation variation_of(const RowSurvey *survey, Value value);

static inline bool differs_by_row(const RowSurvey *survey, Value value) {
    return variation_of(survey, value).kind >= ROWS_STACKED;
}

static inline const Treatment *treatment_of(const RowSurvey *survey, const Node *n) {
    return &survey->nodes.items[n->id];
}

#endif
