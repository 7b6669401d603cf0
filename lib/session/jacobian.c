#include "session/jacobian.h"

#include "ops/formula.h"
#include "session/sweep.h"

/* How much a tape's singularities held before a row was built. */
typedef struct SingularityMark {
    int sites;
    int derivatives;
} SingularityMark;

static SingularityMark mark_of(const Singularities *s) {
    return s ? (SingularityMark){s->sites.count, s->derivatives.count} : (SingularityMark){0};
}

/* Makes the singularities describe the matrices, and not the one row that was built. */
static void sweep_singularities(const Sweep *sweep, Singularities *s, SingularityMark mark, Values matrices) {
    if (!s) {
        return;
    }
    for (SingularSite *site = s->sites.items + mark.sites; site < s->sites.items + s->sites.count; site++) {
        const Origin *outer = set_origin(s->graph->arena, site->origin);
        site->count = sweep_count(sweep, site->count);
        site->alarm = site->alarm ? sweep_count(sweep, site->alarm) : NULL;
        set_origin(s->graph->arena, outer);
    }
    s->derivatives.count = mark.derivatives;
    for (int i = 0; i < matrices.count; i++) {
        PUSH(s->graph->arena, &s->derivatives, matrices.items[i]);
    }
}

/* Gives a matrix the sizes that are known of its two halves, which reshapes by computed sizes have lost. */
static Value with_known_sizes(Graph *g, Value matrix, Value first, Value second) {
    if (rank_of(first) == UNKNOWN || rank_of(second) == UNKNOWN || shape_is_known(matrix->shape)) {
        return matrix;
    }
    Shape shape = *first->shape;
    shape_extend(g->arena, &shape, second->shape, 0, rank_of(second));
    return shaped(g, matrix, shape, "the matrix");
}

static Value *reverse_jacobians(const Tape *tape) {
    const SingularityMark mark = mark_of(tape->options.singularities);
    Sweep sweep = sweep_new(tape->graph);
    Value *matrices = reverse_row(tape, sweep.position);
    sweep_over(&sweep, shape_of(tape->graph, tape->targets.items[0]));
    for (int i = 0; i < tape->sources.count; i++) {
        matrices[i] = with_known_sizes(tape->graph, sweep_matrix(&sweep, matrices[i], MODE_REVERSE),
                                       tape->targets.items[0], tape->sources.items[i]);
    }
    sweep_singularities(&sweep, tape->options.singularities, mark, (Values){matrices, tape->sources.count});
    return matrices;
}

/* Returns a matrix for each source, with a row for each of its elements. That is a Hessian if there is an `upstream`,
 * and otherwise a Jacobian. */
static Value *forward_matrices(const Tape *tape, const Value *upstream) {
    Value *matrices = NEW_ARRAY(tape->graph->arena, Value, tape->sources.count);
    for (int i = 0; i < tape->sources.count; i++) {
        Value source = tape->sources.items[i];
        const Tape alone = tape_by_source(tape, i);
        const SingularityMark mark = mark_of(tape->options.singularities);
        Sweep sweep = sweep_new(tape->graph);
        Value row = upstream ? hessian_row(&alone, upstream, sweep.position) : forward_row(&alone, sweep.position);
        sweep_over(&sweep, shape_of(tape->graph, source));
        matrices[i] = with_known_sizes(tape->graph, sweep_matrix(&sweep, row, upstream ? MODE_REVERSE : MODE_FORWARD),
                                       upstream ? source : tape->targets.items[0], source);
        sweep_singularities(&sweep, tape->options.singularities, mark, (Values){&matrices[i], 1});
    }
    return matrices;
}

static void build_forward_jacobians(void *tape) {
    forward_matrices(tape, NULL);
}

/* A failed attempt leaves nodes behind, so it is made on a duplicate. */
static bool has_forward_mode(const Tape *tape) {
    Arena *scratch = arena_child(tape->graph->arena);
    const Duplicate d = duplicate_new(scratch, tape->graph);
    Tape trial = tape_duplicated(&d, tape);
    const bool has_mode = attempt_optional(arena_context(scratch), build_forward_jacobians, &trial);
    arena_free(scratch);
    return has_mode;
}

Value *whole_jacobians(const Tape *tape) {
    return prefers_forward_mode(tape, shape_count(tape->targets.items[0]->shape)) && has_forward_mode(tape)
               ? forward_matrices(tape, NULL)
               : reverse_jacobians(tape);
}

Value *whole_hessians(const Tape *tape, const Value *upstream) {
    return forward_matrices(tape, upstream);
}
