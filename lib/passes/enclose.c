#include "passes/enclose.h"

#include "base/hash_map.h"
#include "passes/axes.h"
#include "passes/mapcode.h"
#include "passes/passes.h"

/* Ties a buffer of the plan to the buffer that stands for it inside a tile. */
typedef struct BufferLink {
    Buffer *outer;
    Buffer *inner;
    int uses; /* This counts the operands in the run that view the buffer. */
    bool is_read;
    bool is_written;
    Buffer *sum; /* If this is set, `outer` holds a partial result from each tile, and they add up to this. */
    const Origin *origin;
} BufferLink;

typedef struct Encloser {
    Lowering *outer;
    Lowering body;
    Arena *scratch;
    int count;
    HashMap linked[2]; /* The links are found by outer buffer: the tiled ones in [0], and the whole ones in [1]. */
    VECTOR(BufferLink *) links;
} Encloser;

static BufferLink *new_link(Encloser *e, Buffer *outer, int64_t inner_count) {
    BufferLink *link = NEW(e->scratch, BufferLink);
    *link = (BufferLink){outer, lowering_add_buffer(&e->body, (Buffer){.count = inner_count, .type = outer->type})};
    PUSH(e->scratch, &e->links, link);
    return link;
}

static BufferLink *link_of(Encloser *e, Buffer *outer, bool is_whole) {
    BufferLink *link = hash_map_find(&e->linked[is_whole], &outer, sizeof outer);
    if (!link) {
        link = new_link(e, outer, is_whole ? outer->count : outer->count / e->count);
        hash_map_store(e->scratch, &e->linked[is_whole], &link->outer, sizeof outer, link);
    }
    return link;
}

/* Makes a buffer for the tiles' partial sums. Those of a map stay in float64, which is what the kernel accumulates
 * in. */
static BufferLink *link_of_terms(Encloser *e, const Step *step, Buffer *sum) {
    const Buffer terms = {.count = e->count * sum->count, .type = step->kind == STEP_MAP ? TYPE_FLOAT64 : sum->type};
    BufferLink *link = new_link(e, lowering_add_buffer(e->outer, terms), sum->count);
    link->sum = sum;
    link->origin = step->origin;
    return link;
}

static View tile_of_operand(Encloser *e, const Step *step, int operand) {
    View view = step_operand(step, operand);
    const bool is_output = operand >= step->input_count;
    const int axis = tiled_axis(step, operand);
    BufferLink *link =
        is_output && axis == WHOLE ? link_of_terms(e, step, view.buffer) : link_of(e, view.buffer, axis == WHOLE);
    link->uses++;
    link->is_read |= !is_output;
    link->is_written |= is_output;
    view.buffer = link->inner;
    const int shrunk = shrunk_axis(step, operand);
    return shrunk == WHOLE ? view : view_sliced(e->body.arena, view, shrunk, 0, view.shape->dims[shrunk] / e->count, 1);
}

static Step *tile_of_step(Encloser *e, const Step *step) {
    Step *tile = step_copy(e->body.arena, step);
    for (int i = 0; i < step->input_count; i++) {
        tile->inputs[i] = tile_of_operand(e, step, i);
    }
    for (int i = 0; i < step->output_count; i++) {
        tile->outputs[i] = tile_of_operand(e, step, step->input_count + i);
    }
    if (step->kind == STEP_CONVOLUTION) {
        ((Convolution *)tile->convolution)->window.batch /= e->count;
    } else if (step->kind == STEP_POOLING) {
        ((Pooling *)tile->pooling)->window.batch /= e->count;
    }
    return tile;
}

static View flat_view(Arena *arena, Buffer *buffer) {
    return view_whole(arena, buffer, CLONE(arena, Shape, &SHAPE(buffer->count)));
}

/* Adds a map that sums the tiles' partial results in a fixed order, so that the number of threads does not affect
 * it. */
static void add_sum(const Encloser *e, const BufferLink *link) {
    Arena *arena = e->outer->arena;
    const View sum = flat_view(arena, link->sum);
    MapCode code = {.arena = e->scratch};
    int values[2] = {0};
    for (int i = 0; i < e->count; i++) {
        values[i > 0] = mapcode_load(&code, (View){link->outer, i * link->sum->count, sum.shape, sum.strides});
        values[0] =
            i ? mapcode_compute(&code, (Instruction){SCALAR_ADD, link->outer->type, {0, 1}}, values) : values[0];
    }
    if (link->outer->type != link->sum->type) {
        values[0] = mapcode_compute(&code, (Instruction){SCALAR_CAST, link->sum->type}, values);
    }
    mapcode_store(&code, sum, values[0], REDUCE_NONE);
    Step *step = CLONE(arena, Step, (&(Step){STEP_MAP, .origin = link->origin}));
    mapcode_finish(&code, arena, step);
    PUSH(arena, &e->outer->steps, step);
}

typedef VECTOR(View) Views;

void enclose_run(Lowering *l, const Steps *run, int count, const int *uses) {
    Arena *arena = l->arena;
    Encloser e = {l, {.arena = arena, .limits = l->limits}, arena_child(arena), count};
    for (int at = 0; at < run->count; at++) {
        PUSH(arena, &e.body.steps, tile_of_step(&e, run->items[at]));
    }
    Views inputs = {0};
    Views outputs = {0};
    BatchTiles *tiles = NEW(arena, BatchTiles);
    Buffer **outers = NEW_ARRAY(arena, Buffer *, e.links.count);
    for (int id = 0; id < e.links.count; id++) {
        const BufferLink *link = e.links.items[id];
        if (!link->sum && link->outer->kind == BUFFER_SCRATCH && link->uses == uses[link->outer->id]) {
            continue;
        }
        outers[id] = link->outer;
        link->inner->kind = link->is_written ? BUFFER_OUTPUT : BUFFER_INPUT;
        if (link->is_read) {
            PUSH(arena, &inputs, flat_view(arena, link->outer));
        }
        if (link->is_written) {
            PUSH(arena, &outputs, flat_view(arena, link->outer));
        }
    }
    const MemoryLayout layout = assign_buffers(&e.body, RESULTS_APART);
    *tiles = (BatchTiles){count,  e.body.steps.items, e.body.steps.count, e.body.buffers.items, e.links.count,
                          outers, layout.offsets,     layout.arena_bytes};
    const Step step = {STEP_BATCH_TILES, inputs.count,  outputs.count, run->items[0]->origin,
                       inputs.items,     outputs.items, .tiles = tiles};
    PUSH(arena, &l->steps, CLONE(arena, Step, &step));
    for (int id = 0; id < e.links.count; id++) {
        if (e.links.items[id]->sum) {
            add_sum(&e, e.links.items[id]);
        }
    }
    arena_free(e.scratch);
}
