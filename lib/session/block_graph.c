#include "session/block_graph.h"

#include "graph/flow.h"
#include "ops/formula.h"
#include "ops/list.h"
#include "runtime/stages.h"
#include "session/sweep.h"
#include "session/wide_sum.h"

#include <math.h>

RowComputation computation_duplicated(const Duplicate *d, const RowComputation *original) {
    duplicate_keep(d, original->inputs);
    duplicate_keep(d, original->results);
    duplicate_keep(d, original->counts);
    duplicate_nodes(d);
    return (RowComputation){d->graph, duplicate_values(d, original->inputs), duplicate_values(d, original->results),
                            duplicate_values(d, original->counts)};
}

static Value stack_input(Graph *g, Value row, int64_t rows) {
    Shape shape = SHAPE(rows);
    shape_extend(g->arena, &shape, row->shape, 0, row->shape->rank);
    return graph_input(g, row->type, &shape);
}

static Value batched_result(Graph *g, Batcher *batcher, Value result, BlockForm form) {
    if (form == BLOCK_SUMMED) {
        return wide_sum(g, batcher, result);
    }
    Value stack = batcher_stacked(batcher, result);
    if (form == BLOCK_STACKED) {
        return stack;
    }
    return transpose(g, reshape(g, stack, JOIN(g, dims_of(g, stack, 0, 1), span_of(g, stack, 1, END))), INTS(g, 1, 0));
}

static void add_results(BlockGraph *block, Batcher *batcher, Values results, BlockForm form) {
    Graph *g = block->graph;
    block->outputs = (Values){NEW_ARRAY(g->arena, Value, results.count), results.count, results.count};
    block->id_places = NEW_ARRAY(g->arena, int, results.count);
    for (int i = 0; i < results.count; i++) {
        const SparseSum sparse = form == BLOCK_SUMMED ? sparse_sum(g, batcher, results.items[i]) : (SparseSum){0};
        block->outputs.items[i] = sparse.ids ? sparse.terms : batched_result(g, batcher, results.items[i], form);
        if (sparse.ids) {
            block->id_places[i] = block->outputs.count;
            PUSH(g->arena, &block->outputs, sparse.ids);
        }
    }
}

/* A count that comes out of a branch has lost its shape. */
static Value total_count(Graph *g, Values counts) {
    Value total = NULL;
    for (int i = 0; i < counts.count; i++) {
        Value count = cast(g, as_scalar(g, counts.items[i]), TYPE_FLOAT32);
        total = total ? add(g, total, count) : count;
    }
    return total;
}

BlockGraph block_graph_new(Arena *arena, const BlockRequest *request, int64_t rows) {
    const Values *varying = &request->varying;
    const Duplicate d = duplicate_new(arena, request->row.graph);
    Graph *g = d.graph;
    Value *stacks = NEW_ARRAY(arena, Value, varying->count);
    for (int i = 0; i < varying->count; i++) {
        stacks[i] = stack_input(g, varying->items[i], rows);
        d.copies[varying->items[i]->id] = row_standing_in(g, gather(g, stacks[i], int_scalar(g, 0), 0, 0));
    }
    const RowComputation row = computation_duplicated(&d, &request->row);
    Value count = total_count(g, row.counts);
    Batcher *batcher = batcher_new(g, duplicate_values(&d, *varying), stacks);
    for (int i = 0; i < varying->count; i++) {
        d.copies[varying->items[i]->id] = stacks[i];
    }
    BlockGraph block = {g, duplicate_values(&d, request->row.inputs)};
    add_results(&block, batcher, row.results, request->form);
    if (count) {
        PUSH(arena, &block.outputs, batcher_stacked(batcher, count));
        block.shares_counts = !batcher_varies(batcher, count);
    }
    block.loops_over_rows = batcher_loop_count(batcher) > 0;
    return block;
}

typedef struct ByteTally {
    double bytes;
    bool has_gaps;
} ByteTally;

static void tally_value(ByteTally *tally, Value value) {
    const int64_t count = is_list(value) ? UNKNOWN : shape_count(value->shape);
    tally->has_gaps |= count == UNKNOWN;
    tally->bytes += count == UNKNOWN ? 0 : (double)count * type_size(value->type);
}

static void tally_graph(Arena *arena, ByteTally *tally, const Graph *g, const Values *inputs, const Values *outputs);

static void tally_function(Arena *arena, ByteTally *tally, const Function *f) {
    Values parameters = {0};
    for (int i = 0; i < f->parameters.count; i++) {
        if (f->parameters.items[i]) {
            PUSH(arena, &parameters, f->parameters.items[i]);
        }
    }
    tally_graph(arena, tally, f->graph, &parameters, &f->results);
}

/* A reshape moves nothing, and takes no memory. */
static void tally_graph(Arena *arena, ByteTally *tally, const Graph *g, const Values *inputs, const Values *outputs) {
    const Staging staging = stage_graph(arena, g, inputs, outputs);
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *n = g->nodes.items[id];
        bool is_needed = false;
        for (int i = 0; i < n->y_count && !n->is_composite && !str_equal(n->op->name, "Reshape"); i++) {
            if (staging.placements[n->y[i]->id].is_needed) {
                tally_value(tally, n->y[i]);
                is_needed = true;
            }
        }
        for (int i = 0; is_needed && n->flow && i < n->flow->function_count; i++) {
            tally_function(arena, tally, &n->flow->functions[i]);
        }
    }
}

static ByteTally tally_block(Arena *arena, const BlockRequest *request, int64_t rows) {
    Arena *scratch = arena_child(arena);
    const BlockGraph block = block_graph_new(scratch, request, rows);
    ByteTally tally = {0};
    tally_graph(scratch, &tally, block.graph, &block.inputs, &block.outputs);
    arena_free(scratch);
    return tally;
}

/* The row's own graph would mislead, since a sum over the rows may never make the rows' terms. */
BlockFootprint block_footprint(Arena *arena, const BlockRequest *request) {
    const ByteTally two = tally_block(arena, request, 2);
    const ByteTally three = tally_block(arena, request, 3);
    const double row_bytes = fmax(three.bytes - two.bytes, 1);
    return (BlockFootprint){row_bytes, fmax(two.bytes - 2 * row_bytes, 0), !three.has_gaps};
}
