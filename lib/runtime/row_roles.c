#include "runtime/row_roles.h"

#include "graph/flow.h"

typedef struct RoleFinder {
    RowRoles rows;
    bool *may_be_sparse; /* This is indexed by value id. */
} RoleFinder;

static RoleFinder find_roles(Arena *arena, const Node *flow, int function, const RowRoles *outer);

static bool any_varies(const RowRoles *rows, const Node *n, int first, int end) {
    bool varies = false;
    for (int i = first; i < end; i++) {
        varies |= rows->varies[n->x[i]->id];
    }
    return varies;
}

static bool is_op(const Node *n, const char *name) {
    return str_equal(n->op->name, name);
}

/* A remote device's host repeats a plan's work on such values, and would have to wait for a row op's. */
static bool may_be_sizes(Value x) {
    return type_in(x->type, INTEGERS) && shape_is_known(x->shape) && shape_count(x->shape) <= MAX_RANK;
}

/* Each of the ops is a row op if one of the inputs in [first, end) varies. */
static const struct {
    const char *op;
    RowRole role;
    int first, end;
} INDEXING_OPS[] = {
    {"StridedSlice", ROWS_SLICE, 1, 4},          {"Slice", ROWS_SLICE, 1, 3},
    {"StridedSliceGrad", ROWS_SPREAD, 1, 4},     {"Pad", ROWS_SPREAD, 1, 2},
    {"UnsortedSegmentSum", ROWS_SEGMENTS, 0, 2}, {"_RowsReplaced", ROWS_REPLACE, 0, 3},
    {"_SliceReplaced", ROWS_OVERWRITE, 0, 4},
};

static RowRole role_of(const RoleFinder *f, const Node *n) {
    for (int i = 0; i < LENGTH(INDEXING_OPS); i++) {
        const RowRole role = INDEXING_OPS[i].role;
        if (is_op(n, INDEXING_OPS[i].op) && any_varies(&f->rows, n, INDEXING_OPS[i].first, INDEXING_OPS[i].end)) {
            return may_be_sizes(role == ROWS_SLICE ? n->x[0] : n->y[0]) ? NO_ROW_ROLE : role;
        }
    }
    if (is_op(n, "AddV2")) {
        return f->may_be_sparse[n->x[0]->id] || f->may_be_sparse[n->x[1]->id] ? ROWS_ADD : NO_ROW_ROLE;
    }
    if (n->x_count == 0 || !f->may_be_sparse[n->x[0]->id]) {
        return NO_ROW_ROLE;
    }
    /* Where shapes are unknown, gradient rules sum and broadcast in case that is needed. */
    if (is_op(n, "Reshape") || is_op(n, "Sum") || is_op(n, "BroadcastTo")) {
        return ROWS_RESHAPE;
    }
    return is_op(n, "Cast") ? ROWS_CAST : NO_ROW_ROLE;
}

/* A parameter may be the total of an inner loop, which begins as sparse zeros. */
static bool may_be_sparse_term(const RoleFinder *f, Value x) {
    return f->may_be_sparse[x->id] || value_resolved(x)->node->op->flags & OP_IS_INPUT;
}

static bool may_give_sparse(const RoleFinder *f, const Node *n) {
    const RowRole role = f->rows.roles[n->id];
    if (role == ROWS_ADD) {
        return may_be_sparse_term(f, n->x[0]) && may_be_sparse_term(f, n->x[1]);
    }
    return role == ROWS_SPREAD || role == ROWS_SEGMENTS || role == ROWS_RESHAPE || role == ROWS_CAST;
}

/* A total of 16 bits begins as a cast of its zeros. */
static void mark_zeros(const RoleFinder *f, Value value) {
    const Node *cast = value_made_by(value, "Cast");
    const Node *n = value_made_by(cast ? cast->x[0] : value, "BroadcastTo");
    const Tensor *fill = n && type_in(n->y[0]->type, TRAINABLE) && rank_of(n->x[0]) == 0 ? n->x[0]->known : NULL;
    const char zero[sizeof(double[2])] = {0};
    if (fill && memcmp(fill->data, zero, tensor_bytes(fill)) == 0) {
        f->rows.roles[n->id] = ROWS_ZEROS;
        if (cast) {
            f->rows.roles[cast->id] = ROWS_CAST;
        }
    }
}

static void look_into_flow(Arena *arena, const RoleFinder *f, const Node *n) {
    Arena *scratch = arena_child(arena);
    for (int function = is_loop(n) ? LOOP_BODY : 0; function < n->flow->function_count; function++) {
        const RoleFinder inner = find_roles(scratch, n, function, &f->rows);
        const Values *results = &n->flow->functions[function].results;
        for (int i = 0; i < (is_loop(n) ? n->flow->carried : results->count); i++) {
            f->may_be_sparse[n->y[i]->id] |= inner.may_be_sparse[results->items[i]->id];
        }
    }
    for (int i = 0; i < n->flow->carried; i++) {
        if (f->may_be_sparse[n->y[i]->id]) {
            mark_zeros(f, n->x[i]);
        }
    }
    arena_free(scratch);
}

static void visit(Arena *arena, const RoleFinder *f, const Node *n) {
    /* A plan is made for its shapes, so they do not count as varying. */
    const bool varies = !n->op->evaluate && any_varies(&f->rows, n, 0, n->x_count);
    f->rows.roles[n->id] = n->is_composite ? NO_ROW_ROLE : role_of(f, n);
    for (int i = 0; i < n->y_count; i++) {
        Value y = n->y[i];
        f->rows.varies[y->id] |= y->inner ? f->rows.varies[y->inner->id] : varies || n->op->flags & OP_IS_RANDOM;
        f->may_be_sparse[y->id] = y->inner ? f->may_be_sparse[y->inner->id] : may_give_sparse(f, n);
    }
    if (n->flow) {
        look_into_flow(arena, f, n);
    }
}

static RoleFinder find_roles(Arena *arena, const Node *flow, int function, const RowRoles *outer) {
    const Function *callee = &flow->flow->functions[function];
    const Graph *g = callee->graph;
    const RoleFinder f = {{NEW_ARRAY(arena, RowRole, g->nodes.count), NEW_ARRAY(arena, bool, g->value_count)},
                          NEW_ARRAY(arena, bool, g->value_count)};
    for (int i = 0; i < callee->parameters.count; i++) {
        if (callee->parameters.items[i]) {
            f.rows.varies[callee->parameters.items[i]->id] =
                i < flow->flow->carried || (outer->varies && outer->varies[flow->x[i]->id]);
        }
    }
    for (int id = 0; id < g->nodes.count; id++) {
        visit(arena, &f, g->nodes.items[id]);
    }
    for (int i = 0; i < callee->results.count && !is_loop(flow); i++) {
        mark_zeros(&f, callee->results.items[i]);
    }
    return f;
}

RowRoles row_roles_find(Arena *arena, const Node *n, int function, const RowRoles *outer) {
    return is_loop(n) || outer->roles ? find_roles(arena, n, function, outer).rows : (RowRoles){0};
}
