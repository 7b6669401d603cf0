/* Finds the row ops of a loop: the nodes that read or change a small part of a tensor, at indices that differ from one
 * iteration to the next. In a plan, each iteration would be planned anew for its indices, and would write the whole
 * tensor. So row_ops.c interprets them. A role is only a hope: a node whose operands do not suit it is planned after
 * all. */
#ifndef GTAPE_RUNTIME_ROW_ROLES_H
#define GTAPE_RUNTIME_ROW_ROLES_H

#include "graph/graph.h"

typedef enum {
    NO_ROW_ROLE,
    ROWS_SLICE,     /* It takes a part of a tensor. */
    ROWS_SPREAD,    /* It places a part among zeros, which gives a sparse tensor (sparse.h). */
    ROWS_SEGMENTS,  /* It adds rows to zeros, which gives a sparse tensor too. */
    ROWS_ZEROS,     /* It gives zeros that may stand for a sparse tensor, or begin a sum of them. */
    ROWS_RESHAPE,   /* It only reshapes a sparse tensor, if its result has as many elements. */
    ROWS_CAST,      /* It casts a sparse tensor. */
    ROWS_ADD,       /* It adds a sparse tensor to another tensor, in place. */
    ROWS_REPLACE,   /* It replaces rows, in place. */
    ROWS_OVERWRITE, /* It replaces a slice, in place. */
} RowRole;

/* Both arrays are NULL for a graph that is not inside a loop. */
typedef struct RowRoles {
    RowRole *roles; /* This is indexed by node id. */
    bool *varies;   /* For each value id, this says whether iterations may differ in it. */
} RowRoles;

/* Returns the roles in one function of a loop or a branch. `outer` has those of the graph that the node is in. */
RowRoles row_roles_find(Arena *arena, const Node *n, int function, const RowRoles *outer);

static inline RowRole row_role(const RowRoles *rows, const Node *n) {
    return rows->roles ? rows->roles[n->id] : NO_ROW_ROLE;
}

#endif
