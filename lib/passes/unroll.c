/* Unrolls short last axes, such as the three coordinates of a point, which would make every vector loop short or
 * strided. A large tensor with such an axis is split into one plane for each index (a structure of arrays), provided
 * that it is computed from broadcasts and ends in reductions. */
#include "passes/passes.h"

enum { LONGEST_AXIS = 4, FEWEST_ELEMENTS = 1 << 14 };

typedef struct BufferPlanes {
    const Shape *shape; /* Its producer writes it in this shape. This is NULL unless the buffer is split. */
    View *planes;
} BufferPlanes;

typedef struct Unroller {
    Lowering *lowering;
    BufferPlanes *buffers;
    bool *is_unrolled; /* This is indexed by the position of a step. */
} Unroller;

static int64_t last_size(const Step *step) {
    return size_from_end(step->outputs->shape, 1);
}

static bool is_candidate(const Step *step) {
    return step->kind == STEP_MAP && last_size(step) > 1 && last_size(step) <= LONGEST_AXIS &&
           view_count(*step->outputs) >= FEWEST_ELEMENTS &&
           (step->map.results->reduction ||
            (view_is_whole(*step->outputs) && step->outputs->buffer->kind == BUFFER_SCRATCH));
}

/* A split buffer may be read whole, or repeated along new first axes, as what the rows of a batch share is. */
static bool reads_planes(const Unroller *u, View input) {
    const Shape *shape = u->buffers[input.buffer->id].shape;
    const int added = shape ? input.shape->rank - shape->rank : -1;
    bool fits = added >= 0 && input.offset == 0;
    int64_t stride = 1;
    for (int axis = input.shape->rank - 1; fits && axis >= 0; axis--) {
        const int64_t size = input.shape->dims[axis];
        fits = (axis < added || size == shape->dims[axis - added]) &&
               (size == 1 || input.strides[axis] == (axis < added ? 0 : stride));
        stride *= size;
    }
    return fits;
}

static View plane_of_split(const Unroller *u, View input, int64_t index) {
    Arena *arena = u->lowering->arena;
    const Shape *shape = view_sliced(arena, input, input.shape->rank - 1, index, 1, 1).shape;
    return view_broadcast(arena, u->buffers[input.buffer->id].planes[index], shape);
}

/* A step stays unrolled only if it reads nothing but planes and broadcasts, and a buffer stays split only if nothing
 * but such steps read it. Returns whether a step or a buffer had to be given up. */
static bool give_up_misfits(const Unroller *u, int at) {
    const Step *step = u->lowering->steps.items[at];
    bool fits = u->is_unrolled[at] && (step->map.results->reduction || u->buffers[step->outputs->buffer->id].shape);
    for (int i = 0; i < step->input_count; i++) {
        fits &= reads_planes(u, step->inputs[i]) || (!u->buffers[step->inputs[i].buffer->id].shape &&
                                                     view_footprint(step->inputs[i]) < view_count(step->inputs[i]));
    }
    bool has_changed = u->is_unrolled[at] != fits;
    u->is_unrolled[at] = fits;
    for (int i = 0; i < operand_count(step) && !fits; i++) {
        const View view = step_operand(step, i);
        has_changed |= u->buffers[view.buffer->id].shape != NULL;
        u->buffers[view.buffer->id].shape = NULL;
    }
    return has_changed;
}

/* Returns one plane of an operand that is not split. Its distinct elements are copied together, unless they are
 * contiguous already. */
static View plane_of_broadcast(Lowering *l, View input, int64_t index) {
    const int last = input.shape->rank - 1;
    const View plane = view_sliced(l->arena, input, last, index, 1, 1);
    View reached = plane;
    for (int axis = 0; axis < last; axis++) {
        reached = reached.strides[axis] ? reached : view_sliced(l->arena, reached, axis, 0, 1, 1);
    }
    return input.strides[last] ? view_broadcast(l->arena, lower_dense(l, reached), plane.shape) : plane;
}

static View lower_instruction(Lowering *l, const Step *step, const View *operands) {
    const Instruction last = step->map.code[step->map.length - 1];
    return last.scalar == SCALAR_LOAD   ? operands[0]
           : last.scalar == SCALAR_CAST ? lower_cast(l, operands[0], last.type)
                                        : lower_map(l, last.scalar, operands);
}

static void reduce_planes(Lowering *l, const Step *step, const View *planes) {
    static const Scalar combiners[] = {[REDUCE_SUM] = SCALAR_ADD,
                                       [REDUCE_PRODUCT] = SCALAR_MUL,
                                       [REDUCE_MAX] = SCALAR_MAXIMUM,
                                       [REDUCE_MIN] = SCALAR_MINIMUM};
    const Reduction reduction = step->map.results->reduction;
    const int last = step->outputs->shape->rank - 1;
    View output = *step->outputs;
    uint32_t axes = 0;
    for (int axis = 0; axis < last; axis++) {
        axes |= (uint32_t)(output.strides[axis] == 0) << axis;
        output = output.strides[axis] ? output : view_sliced(l->arena, output, axis, 0, 1, 1);
    }
    if (output.strides[last]) {
        for (int64_t i = 0; i < last_size(step); i++) {
            lower_copy(l, view_sliced(l->arena, output, last, i, 1, 1), lower_reduce(l, reduction, planes[i], axes));
        }
        return;
    }
    View total = planes[0];
    for (int64_t i = 1; i < last_size(step); i++) {
        total = LOWER_MAP(l, combiners[reduction], total, planes[i]);
    }
    lower_copy(l, view_sliced(l->arena, output, last, 0, 1, 1), lower_reduce(l, reduction, total, axes));
}

static void unroll_step(const Unroller *u, const Step *step) {
    Lowering *l = u->lowering;
    View *planes = NEW_ARRAY(l->arena, View, last_size(step));
    set_origin(l->arena, step->origin);
    for (int64_t index = 0; index < last_size(step); index++) {
        View operands[MAX_OPERANDS] = {0};
        for (int i = 0; i < step->input_count; i++) {
            const View input = step->inputs[i];
            operands[i] =
                reads_planes(u, input) ? plane_of_split(u, input, index) : plane_of_broadcast(l, input, index);
        }
        planes[index] = lower_instruction(l, step, operands);
    }
    if (step->map.results->reduction) {
        reduce_planes(l, step, planes);
    } else {
        u->buffers[step->outputs->buffer->id].planes = planes;
    }
}

/* Marks every step that could be unrolled, and returns whether there is one. */
static bool mark_candidates(const Unroller *u) {
    const Steps *steps = &u->lowering->steps;
    bool any = false;
    for (int at = 0; at < steps->count; at++) {
        const Step *step = steps->items[at];
        u->is_unrolled[at] =
            is_candidate(step) && (!step->map.results->reduction || type_in(view_type(*step->outputs), FLOATS));
        any |= u->is_unrolled[at];
        if (u->is_unrolled[at] && !step->map.results->reduction) {
            u->buffers[step->outputs->buffer->id].shape = step->outputs->shape;
        }
    }
    return any;
}

void unroll_short_axes(Lowering *l) {
    Arena *scratch = arena_child(l->arena);
    const Steps steps = l->steps;
    const Unroller u = {l, NEW_ARRAY(scratch, BufferPlanes, l->buffers.count), NEW_ARRAY(scratch, bool, steps.count)};
    const bool has_candidates = mark_candidates(&u);
    for (bool has_changed = has_candidates; has_changed;) {
        has_changed = false;
        /* The sweep goes forwards and then backwards, since giving up one step affects both its readers and its
         * producers. */
        for (int at = 0; at < 2 * steps.count; at++) {
            has_changed |= give_up_misfits(&u, at < steps.count ? at : 2 * steps.count - 1 - at);
        }
    }
    const Origin *outer = set_origin(l->arena, NULL);
    l->steps = has_candidates ? (Steps){0} : steps;
    for (int at = 0; at < steps.count && has_candidates; at++) {
        if (u.is_unrolled[at]) {
            unroll_step(&u, steps.items[at]);
        } else {
            PUSH(l->arena, &l->steps, steps.items[at]);
        }
    }
    set_origin(l->arena, outer);
    arena_free(scratch);
}
