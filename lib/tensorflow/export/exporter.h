/* The state and the functions that the parts of the exporter share.
 *
 * An emitted graph can have several times as many nodes as the graph itself, mostly from legalizing the ops of the zero
 * rule. So the exporter keeps little for each: those nodes are never built, but are written from a Pattern, and
 * generated names are formatted only as they are written. */
#ifndef GTAPE_TENSORFLOW_EXPORT_EXPORTER_H
#define GTAPE_TENSORFLOW_EXPORT_EXPORTER_H

#include "base/text.h"
#include "graph/flow.h"
#include "tensorflow/export/export.h"

/* The legalization that all nodes of one op and type share, as a small graph. Its first nodes stand for the inputs. */
typedef struct Pattern {
    const Op *op;
    Graph *graph;
    Value result;
    Attrs *stored_attrs; /* the attributes to write, by node id */
} Pattern;

/* A node to write: either a node of the graph (the host), or one node of the host's pattern. */
typedef struct ExportEntry {
    int host; /* a node id in the graph */
    int part; /* a node id in the pattern, or WHOLE for the host itself */
} ExportEntry;

enum { WHOLE = -1 };

/* One output of an entry. */
typedef struct Outlet {
    ExportEntry entry;
    int index;
} Outlet;

/* An entry's mark first says whether it has been collected. After naming, it is the entry's position, from 1, among
 * those with the same generated name. */
enum { UNSEEN, SEEN };

/* What the exporter keeps for each node of the graph. */
typedef struct Visit {
    const char *name; /* NULL if the name is generated */
    int mark;         /* for a node with a pattern, where the marks of its parts begin in `part_marks` */
    bool has_part_marks;
    bool is_result;
    bool is_guarded;   /* it gets control inputs from the assertions before it */
    bool is_parameter; /* it is a function's argument, which has a name but no node */
} Visit;

typedef VECTOR(Pb__Function *) Functions;

/* The state for writing one graph: the top-level one, or a function's. */
typedef struct Exporter {
    const Export *request;
    Graph *graph;
    Arena *arena;
    Functions *library;
    const char *scope;
    bool is_function;
    VECTOR(Visit) visits; /* by node id */
    VECTOR(int) part_marks;
    VECTOR(ExportEntry) order; /* the collected entries, each after its inputs */
    VECTOR(const Pattern *) patterns;
    Nodes checks;
    HashMap substitutes;    /* by node: the value that its legalization gave */
    HashMap name_holders;   /* by composite node that is written decomposed: the Identity that takes its name */
    HashMap literals;       /* the small constants, by type, shape and value */
    HashMap names;          /* the claimed names, each with the last suffix that was tried for it */
    HashMap gradient_names; /* the few claimed names that a generated one could collide with */
    Text key;
} Exporter;

Visit *visit_of(Exporter *e, const Node *n);
int *mark_of(Exporter *e, ExportEntry entry);

const Pattern *pattern_of(Exporter *e, const Node *n);

static inline Node *host_of(const Exporter *e, ExportEntry entry) {
    return e->graph->nodes.items[entry.host];
}

/* Returns the node that has an entry's op, attributes and types. */
const Node *node_of(Exporter *e, ExportEntry entry);

/* Return the output that is written for a value, or for an input of an entry, after any legalization. */
Outlet written(Exporter *e, Value value);
Outlet written_input(Exporter *e, ExportEntry entry, int input);

/* Appends a node to `order`, after everything that it reads. `collect_checks` does so for the graph's assertions. */
void collect(Exporter *e, const Node *root);
void collect_checks(Exporter *e);

/* Reserves and returns a valid name like `wanted` that no other node has. The result may be `wanted` itself. */
const char *claim_name(Exporter *e, const char *wanted);

/* Chooses the names of all collected nodes that have none yet. It must come before `name_of` and `reference_to`. */
void name_entries(Exporter *e);
const char *name_of(Exporter *e, Arena *arena, ExportEntry entry);
const char *reference_to(Exporter *e, Arena *arena, Outlet outlet);

/* Returns the messages for the entries in [first, end) of `order`. */
Pb__Node **encode_nodes(Exporter *e, Arena *arena, int first, int end, size_t *count);

/* Rewrites a loop to carry its iteration count, its lists of residuals and its invariants as explicit loop variables,
 * as TensorFlow's While requires. */
void flatten_loop(Node *n);

/* Gives the message of a loop or a branch its op and attributes, and adds its functions to the library. */
void encode_flow(Exporter *e, const Node *n, Pb__Node *message);

#endif
