/* What the parts of the writer share.
 *
 * A written graph can have several times the nodes of the graph itself, most of them from the zero rule. So little is
 * kept for each: those nodes are never built, and names that gtape makes up are spelled out only as they are written.
 */
#ifndef GTAPE_TENSORFLOW_EXPORT_EXPORTER_H
#define GTAPE_TENSORFLOW_EXPORT_EXPORTER_H

#include "base/text.h"
#include "graph/flow.h"
#include "tensorflow/export/export.h"

/* The respelling that all nodes of one op and type share. Its first nodes stand for their inputs. */
typedef struct Pattern {
    const Op *op;
    Graph *graph;
    Value result;
    Attrs *stored_attrs; /* by a node's id */
} Pattern;

/* A node that is written: one of the graph's, or a node of the pattern that spells that one. */
typedef struct ExportEntry {
    int host;
    int part; /* the id in the pattern, or WHOLE */
} ExportEntry;

enum { WHOLE = -1 };

typedef struct Outlet {
    ExportEntry entry;
    int index;
} Outlet;

/* An entry's mark: whether it was collected, and later how many of its made-up name come up to and with it. */
enum { UNSEEN, SEEN };

typedef struct Visit {
    const char *name; /* NULL if it is made up */
    int mark;         /* of a node with a pattern, where the marks of its parts begin in `part_marks` */
    bool has_part_marks;
    bool is_result;
    bool is_guarded;   /* waits for the assertions before it */
    bool is_parameter; /* of a function: it has a name, and no node */
} Visit;

typedef VECTOR(Pb__Function *) Functions;

/* Writes one graph: the model's, or a function's. */
typedef struct Exporter {
    const Export *request;
    Graph *graph;
    Arena *arena;
    Functions *library;
    const char *scope;
    bool is_function;
    VECTOR(Visit) visits; /* by a node's id */
    VECTOR(int) part_marks;
    VECTOR(ExportEntry) order;
    VECTOR(const Pattern *) patterns;
    Nodes checks;
    HashMap substitutes; /* by a node: the value that is written in its place */
    HashMap twins;       /* by a composite node that is written as its decomposition: the node that has its name */
    HashMap literals;
    HashMap names;          /* those that are claimed, each with the next number to try after it */
    HashMap gradient_names; /* the few of them that a name made from an origin could equal */
    Text key;
} Exporter;

Visit *visit_of(Exporter *e, const Node *n);
int *mark_of(Exporter *e, ExportEntry entry);

const Pattern *pattern_of(Exporter *e, const Node *n);

static inline Node *host_of(const Exporter *e, ExportEntry entry) {
    return e->graph->nodes.items[entry.host];
}

/* The node that has an entry's op, attributes and types. */
const Node *node_of(Exporter *e, ExportEntry entry);

/* What is written for a value, and for an input of an entry. */
Outlet written(Exporter *e, Value value);
Outlet written_input(Exporter *e, ExportEntry entry, int input);

/* Lists a node in `order`, after all that it reads. */
void collect(Exporter *e, const Node *root);
void collect_checks(Exporter *e);

/* A name like `wanted` that no other node has. It may borrow `wanted`. */
const char *claim_name(Exporter *e, const char *wanted);

/* Settles the names of all collected nodes that have none yet. */
void name_entries(Exporter *e);
const char *name_of(Exporter *e, Arena *arena, ExportEntry entry);
const char *reference_to(Exporter *e, Arena *arena, Outlet outlet);

/* The messages for the entries in [first, end) of `order`. */
Pb__Node **encode_nodes(Exporter *e, Arena *arena, int first, int end, size_t *count);

/* Makes a loop carry its count of iterations, its lists and its invariants, as TensorFlow's While must. */
void flatten_loop(Node *n);

/* Gives the message of a loop or a branch its op and attributes, and adds its functions to the library. */
void encode_flow(Exporter *e, const Node *n, Pb__Node *message);

#endif
