/* The reverse walk. It builds gradients as more nodes, and never touches a number. */
#ifndef GTAPE_AUTODIFF_TAPE_H
#define GTAPE_AUTODIFF_TAPE_H

#include "graph/graph.h"

/* How the parts of one gradient are added up. */
typedef enum {
    AGGREGATE_RUNNING, /* each as it arrives, which frees its memory early */
    AGGREGATE_ADD_N,
    AGGREGATE_ACCUMULATE_N,
} Aggregation;

typedef struct TapeOptions {
    Aggregation aggregation;
    bool gates;                  /* all of a node's gradients are ready before any is used */
    bool refuses_lost;           /* a rule that was lost is an error, not a warning */
    bool needs_linearity;        /* a custom rule that is not linear is an error */
    bool refuses_lost_if_needed; /* a lost rule is an error where the forward ops show that it must have mattered */
} TapeOptions;

/* What is differentiated, and by what. */
typedef struct Tape {
    Graph *graph;
    Values targets;
    Values sources;
    Values held; /* treated as constants */
    TapeOptions options;
} Tape;

/* For each source, the gradient of the targets under `upstream`, or NULL where none arrives. An upstream gradient
 * may be NULL too. */
Value *tape_gradients(const Tape *tape, const Value *upstream);

/* The same, built in any graph, and with complex gradients conjugated as rules have them. */
Value *tape_unwind(const Tape *tape, Graph *into, const Value *upstream);

/* For each source, whether a path that carries gradients leads from it to a target. */
bool *tape_connections(const Tape *tape);

/* For each source, whether any path does. */
bool *tape_dependences(const Tape *tape);

/* For each target, whether a path that carries gradients leads to it from a source. */
bool *tape_varying(const Tape *tape);

/* A node that stops the gradient on its way to an unconnected source; NULL if no path joins them at all. */
const Node *tape_find_cut(const Tape *tape, Value source);

/* Between a complex gradient and the form that rules have it in. Anything else, and NULL, is left alone. */
Value conjugated(Graph *g, Value gradient);

#endif
