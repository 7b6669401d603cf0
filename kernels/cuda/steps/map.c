/* Generates CUDA source for a fused map. There is one kernel for each set of axes that the outputs reduce, and each
 * kernel computes only the instructions that its outputs need. */
#include "kernels/cuda/steps/map_layout.h"
#include "kernels/cuda/steps/scalars.h"
#include "kernels/cuda/steps/steps.h"

#include <inttypes.h>

enum { UNUSED = -1, SHORT_PROGRAM = 32 };

/* These numbers follow the addresses among a kernel's operands. */
enum { KEPT_COUNT, FOLDED_COUNT, PART_COUNT, PART_STRIDE, SIZE_OPERANDS };

typedef struct MapPrinter {
    GpuCommands *commands;
    const Step *step;
    VECTOR(int) outputs; /* the outputs of the step that this kernel writes */
    bool *is_needed;     /* for each instruction */
    int *places;         /* for each input, its index in `views`, or UNUSED */
    VECTOR(View) views;  /* the operands: inputs, then outputs */
    int input_count;
    MapLayout layout;
    Text text;
} MapPrinter;

/* Returns a bit mask of the axes that an output reduces. */
static uint32_t reduced_axes(const Step *step, int output) {
    const View y = step->outputs[output];
    uint32_t axes = 0;
    for (int axis = 0; step->map.results[output].reduction && axis < y.shape->rank; axis++) {
        axes |= (uint32_t)(y.strides[axis] == 0 && y.shape->dims[axis] > 1) << axis;
    }
    return axes;
}

static void gather_operands(MapPrinter *p) {
    Arena *arena = p->text.arena;
    const Map *map = &p->step->map;
    p->is_needed = NEW_ARRAY(arena, bool, map->length);
    p->places = NEW_ARRAY(arena, int, p->step->input_count);
    for (int i = 0; i < p->step->input_count; i++) {
        p->places[i] = UNUSED;
    }
    for (int i = 0; i < p->outputs.count; i++) {
        p->is_needed[map->results[p->outputs.items[i]].value] = true;
    }
    for (int at = map->length - 1; at >= 0; at--) {
        const Instruction *in = &map->code[at];
        for (int i = 0; p->is_needed[at] && i < scalar_arity(in->scalar); i++) {
            p->is_needed[in->operands[i]] = true;
        }
        if (p->is_needed[at] && in->scalar == SCALAR_LOAD && p->places[in->operands[0]] == UNUSED) {
            p->places[in->operands[0]] = p->views.count;
            PUSH(arena, &p->views, p->step->inputs[in->operands[0]]);
        }
    }
    p->input_count = p->views.count;
    for (int i = 0; i < p->outputs.count; i++) {
        PUSH(arena, &p->views, p->step->outputs[p->outputs.items[i]]);
    }
}

/* Prints code that splits the flat index `number`, over the kept or the folded axes, into a coordinate for each
 * axis. */
static void print_coordinates(MapPrinter *p, bool is_folded, const char *number) {
    int64_t inner = 1;
    const int64_t count = is_folded ? p->layout.tiling.folded : p->layout.tiling.kept;
    for (int axis = p->layout.rank - 1; axis >= 0; axis--) {
        const MapLayoutAxis *a = &p->layout.axes[axis];
        if (a->is_folded == is_folded) {
            text_print(&p->text, "[[maybe_unused]] const auto i%d = %s / %" PRId64, axis, number, inner);
            inner *= a->size;
            text_print(&p->text, inner < count ? " %% %" PRId64 ";\n" : ";\n", a->size);
        }
    }
}

static const char *address_of(MapPrinter *p, int operand) {
    Text address = {.arena = p->text.arena};
    text_print(&address, "p%d + (0", operand);
    for (int axis = 0; axis < p->layout.rank; axis++) {
        const int64_t stride = p->layout.axes[axis].strides[operand];
        if (stride) {
            text_print(&address, " + i%d * %" PRId64, axis, stride);
        }
    }
    text_print(&address, ")");
    return text_string(&address);
}

static void print_loads(MapPrinter *p) {
    const int lanes = p->layout.lanes;
    for (int input = 0; input < p->step->input_count; input++) {
        const int at = p->places[input];
        if (at != UNUSED && has_whole_packs(&p->layout, p->views.items, at)) {
            text_print(&p->text, "auto x%d = pack_at<%d>(%s);\n", input, lanes, address_of(p, at));
        } else if (at != UNUSED) {
            text_print(&p->text, "auto x%d = load_strided<%d>(%s, %" PRId64 ");\n", input, lanes, address_of(p, at),
                       p->layout.lane_strides[at]);
        }
    }
}

static MapResult result_of(const MapPrinter *p, int output) {
    return p->step->map.results[p->outputs.items[output]];
}

static const char *total_name(const MapPrinter *p, int output) {
    const DType type = view_type(p->views.items[p->input_count + output]);
    return device_type(p->text.arena, total_type(p->text.arena, result_of(p, output).reduction, type));
}

/* Every load comes before any store, since an output may overwrite an input. */
static void print_values(MapPrinter *p) {
    print_coordinates(p, true, "term");
    print_loads(p);
    text_print(&p->text, "FOR_LANES(%d) {\n", p->layout.lanes);
    for (int at = 0; at < p->step->map.length; at++) {
        if (p->is_needed[at]) {
            print_instruction(&p->text, &p->step->map, at);
        }
    }
}

static void print_loop(MapPrinter *p) {
    text_print(&p->text, "#pragma unroll %d\n", p->step->map.length <= SHORT_PROGRAM ? 4 : 1);
    text_print(&p->text, "for (auto term = at.first; term < at.end; term += at.step) {\n");
    print_values(p);
}

static void print_elementwise(MapPrinter *p) {
    const int lanes = p->layout.lanes;
    for (int i = 0; i < p->outputs.count; i++) {
        const DType type = view_type(p->views.items[p->input_count + i]);
        text_print(&p->text, "Pack<%s, %d> y%d;\n", device_type(p->text.arena, type), lanes, i);
    }
    print_loop(p);
    for (int i = 0; i < p->outputs.count; i++) {
        text_print(&p->text, "y%d[lane] = v%d;\n", i, result_of(p, i).value);
    }
    text_print(&p->text, "}\n");
    for (int i = 0, at = p->input_count; i < p->outputs.count; i++, at++) {
        if (has_whole_packs(&p->layout, p->views.items, at)) {
            text_print(&p->text, "pack_at<%d>(%s) = y%d;\n", lanes, address_of(p, at), i);
        } else {
            text_print(&p->text, "store_strided(%s, %" PRId64 ", y%d);\n", address_of(p, at),
                       p->layout.lane_strides[at], i);
        }
    }
    text_print(&p->text, "}\n");
}

static void print_reductions(MapPrinter *p) {
    for (int i = 0; i < p->outputs.count; i++) {
        text_print(&p->text, "auto y%d = repeated<%d>(%s::identity<%s>());\n", i, p->layout.lanes,
                   combiner_name(result_of(p, i).reduction), total_name(p, i));
    }
    print_loop(p);
    for (int i = 0; i < p->outputs.count; i++) {
        text_print(&p->text, "y%d[lane] = %s::combine(y%d[lane], cast<%s>(v%d));\n", i,
                   combiner_name(result_of(p, i).reduction), i, total_name(p, i), result_of(p, i).value);
    }
    text_print(&p->text, "}\n}\n");
    for (int i = 0, at = p->input_count; i < p->outputs.count; i++, at++) {
        const char *combiner = combiner_name(result_of(p, i).reduction);
        const char *own = p->layout.tiling.folds_fastest
                              ? formatted(p->text.arena, "across_lanes<%s>(y%d)", combiner, i)
                              : formatted(p->text.arena, "y%d", i);
        text_print(&p->text, "if (auto total = at.total<%s>(%s); at.leads) {\n", combiner, own);
        text_print(&p->text, "store_strided(%s + at.part * p%d, %" PRId64 ", total);\n}\n", address_of(p, at),
                   p->views.count + PART_STRIDE, p->layout.lane_strides[at]);
    }
}

static void add_map_kernel(GpuCommands *c, const Step *step, uint32_t reduced) {
    Arena *scratch = arena_child(c->arena);
    MapPrinter p = {c, step, .text.arena = scratch};
    for (int i = 0; i < step->output_count; i++) {
        if (reduced_axes(step, i) == reduced) {
            PUSH(scratch, &p.outputs, i);
        }
    }
    gather_operands(&p);
    p.layout = plan_map_layout(scratch, p.views.items, p.views.count, reduced);
    const ReductionTiling *tiling = &p.layout.tiling;
    text_print(&p.text, "const %s at(p%d, p%d, p%d);\n", tiling_text(scratch, tiling), p.views.count + KEPT_COUNT,
               p.views.count + FOLDED_COUNT, p.views.count + PART_COUNT);
    print_coordinates(&p, false, "at.kept");
    (reduced ? print_reductions : print_elementwise)(&p);
    GpuOperand *operands = NEW_ARRAY(scratch, GpuOperand, p.views.count + SIZE_OPERANDS);
    const GpuOperand sizes[SIZE_OPERANDS] = {TILING_SIZES(tiling),
                                             number_operand(p.views.items[p.views.count - 1].buffer->count)};
    memcpy(operands + p.views.count, sizes, sizeof sizes);
    for (int at = 0; at < p.views.count; at++) {
        operands[at] = reduced && at >= p.input_count
                           ? place_for_totals(c, tiling, result_of(&p, at - p.input_count).reduction, p.views.items[at])
                           : operand_of(p.views.items[at]);
    }
    add_kernel(c, (KernelSource){includes_for(&step->map), reduced ? "reduce" : "map", text_string(&p.text)},
               tiling_blocks(tiling), operands, p.views.count + (reduced ? SIZE_OPERANDS : PART_STRIDE));
    for (int at = p.input_count; reduced && at < p.views.count; at++) {
        join_parts(c, tiling, result_of(&p, at - p.input_count).reduction, p.views.items[at], operands[at]);
    }
    arena_free(scratch);
}

static bool is_first_to_reduce(const Step *step, int output, uint32_t axes) {
    bool is_first = reduced_axes(step, output) == axes;
    for (int i = 0; i < output; i++) {
        is_first &= reduced_axes(step, i) != axes;
    }
    return is_first;
}

/* The kernel for the elementwise outputs runs after the reductions, since it may overwrite the inputs. */
void cuda_map(GpuCommands *c, const Step *step) {
    bool has_elementwise = false;
    for (int i = 0; i < step->output_count; i++) {
        const uint32_t axes = reduced_axes(step, i);
        has_elementwise |= axes == 0;
        if (axes && is_first_to_reduce(step, i, axes)) {
            add_map_kernel(c, step, axes);
        }
    }
    if (has_elementwise) {
        add_map_kernel(c, step, 0);
    }
}
