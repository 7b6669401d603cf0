#include "step/print.h"

#include "step/attention.h"
#include "step/names.h"
#include "step/notation.h"

#include <inttypes.h>

typedef struct StepPrinter {
    Text *text;
    const Lowering *lowering;
    const MemoryLayout *layout;
    const Launch *launches;
    const BatchTiles *tiles; /* This is set while the steps inside a batch tile are printed. */
    int depth;
} StepPrinter;

static const char *const REDUCTIONS[REDUCE_COUNT] = {[REDUCE_NONE] = "none",
                                                     [REDUCE_SUM] = "sum",
                                                     [REDUCE_PRODUCT] = "product",
                                                     [REDUCE_MAX] = "max",
                                                     [REDUCE_MIN] = "min"};

void print_view(Text *text, View view) {
    text_print(text, "b%d", view.buffer->id);
    print_shape(text, view.shape);
    if (!view_is_dense(view)) {
        for (int axis = 0; axis < view.shape->rank; axis++) {
            text_print(text, "%s%" PRId64, axis ? "," : "{", view.strides[axis]);
        }
        text_print(text, "}");
    }
    if (view.offset != 0) {
        text_print(text, "+%" PRId64, view.offset);
    }
}

static void print_views(Text *text, const View *views, int count) {
    for (int i = 0; i < count; i++) {
        text_print(text, "%s", i ? ", " : "");
        print_view(text, views[i]);
    }
}

static void print_buffer(const StepPrinter *p, const Buffer *buffer) {
    static const char *const kinds[] = {[BUFFER_SCRATCH] = "scratch",
                                        [BUFFER_CONSTANT] = "constant",
                                        [BUFFER_INPUT] = "input",
                                        [BUFFER_OUTPUT] = "output"};
    const MemoryLayout *layout = p->layout;
    print_indent(p->text, p->depth);
    text_print(p->text, "b%d: %s %s[%" PRId64 "]", buffer->id, kinds[buffer->kind], type_name(buffer->type),
               buffer->count);
    if (buffer->kind == BUFFER_CONSTANT) {
        text_print(p->text, " = ");
        print_elements(p->text, &(Tensor){buffer->type, SHAPE(buffer->count), buffer->data});
    } else if (p->tiles && p->tiles->outers[buffer->id]) {
        const Buffer *outer = p->tiles->outers[buffer->id];
        text_print(p->text, " = %s outer b%d", outer->count > buffer->count ? "a tile of" : "all of", outer->id);
    } else if (layout && (buffer->kind == BUFFER_SCRATCH || (buffer->kind == BUFFER_OUTPUT && layout->block_bytes))) {
        const int64_t offset = layout->offsets[buffer->id];
        const bool is_in_block = offset < layout->block_bytes;
        text_print(p->text, " at %s+%" PRId64, is_in_block ? "block" : "arena",
                   is_in_block ? offset : offset - layout->block_bytes);
    }
    text_print(p->text, "\n");
}

/* The passes leave many buffers behind that no step uses any longer. Those are not shown. */
static void print_used_buffers(const StepPrinter *p) {
    const Lowering *l = p->lowering;
    Arena *scratch = arena_child(p->text->arena);
    bool *is_used = NEW_ARRAY(scratch, bool, l->buffers.count);
    for (int at = 0; at < l->steps.count; at++) {
        for (int i = 0; i < operand_count(l->steps.items[at]); i++) {
            is_used[step_operand(l->steps.items[at], i).buffer->id] = true;
        }
    }
    for (int id = 0; id < l->buffers.count; id++) {
        if (is_used[id]) {
            print_buffer(p, l->buffers.items[id]);
        }
    }
    arena_free(scratch);
}

static void print_map_code(const StepPrinter *p, const Step *step) {
    Text *text = p->text;
    for (int at = 0; at < step->map.length; at++) {
        const Instruction *in = &step->map.code[at];
        print_indent(text, p->depth + 1);
        text_print(text, "v%d: %s = %s ", at, type_name(in->type), scalar_instruction_name(in->scalar));
        if (in->scalar == SCALAR_LOAD) {
            print_view(text, step->inputs[in->operands[0]]);
        }
        for (int i = 0; i < scalar_arity(in->scalar); i++) {
            text_print(text, "%sv%d", i ? ", " : "", in->operands[i]);
        }
        text_print(text, "\n");
    }
    for (int i = 0; i < step->output_count; i++) {
        const MapResult result = step->map.results[i];
        print_indent(text, p->depth + 1);
        print_view(text, step->outputs[i]);
        text_print(text, " = %s%sv%d\n", result.reduction ? REDUCTIONS[result.reduction] : "",
                   result.reduction ? " " : "", result.value);
    }
}

static void print_window(Text *text, const Window *window) {
    const WindowAxis *axes = window->axes;
    const struct {
        const char *name;
        int64_t values[WINDOW_AXES];
    } fields[] = {{"taps", {axes[0].taps, axes[1].taps, axes[2].taps}},
                  {"stride", {axes[0].stride, axes[1].stride, axes[2].stride}},
                  {"dilation", {axes[0].dilation, axes[1].dilation, axes[2].dilation}},
                  {"pad", {axes[0].pad, axes[1].pad, axes[2].pad}}};
    for (int i = 0; i < LENGTH(fields); i++) {
        const int64_t *values = fields[i].values;
        text_print(text, " %s=%" PRId64 ",%" PRId64 ",%" PRId64, fields[i].name, values[0], values[1], values[2]);
    }
}

static void print_factorization(Text *text, const Factorization *f) {
    static const char *const methods[] = {[FACTOR_CHOLESKY] = "cholesky",
                                          [FACTOR_LU] = "lu",
                                          [FACTOR_QR] = "qr",
                                          [FACTOR_SVD] = "svd",
                                          [FACTOR_HERMITIAN] = "hermitian_eigen",
                                          [FACTOR_EIGEN] = "eigen",
                                          [FACTOR_ROOT] = "square_root",
                                          [SOLVE_GENERAL] = "solve",
                                          [SOLVE_TRIANGULAR] = "triangular_solve",
                                          [SOLVE_BANDED] = "banded_solve"};
    text_print(text, " %s%s", methods[f->method], f->is_adjoint ? " adjoint" : "");
    if (f->above) {
        text_print(text, " above=%" PRId64, f->above);
    }
}

static void print_random(Text *text, const RandomSpec *random) {
    static const char *const distributions[] = {[RANDOM_BITS] = "bits",     [RANDOM_UNIFORM] = "uniform",
                                                [RANDOM_NORMAL] = "normal", [RANDOM_TRUNCATED] = "truncated_normal",
                                                [RANDOM_GAMMA] = "gamma",   [RANDOM_PERMUTATION] = "permutation"};
    text_print(text, " %s", distributions[random->distribution]);
    if (random->identity) {
        text_print(text, " identity=%" PRIx64, random->identity);
    }
}

static void print_parameters(Text *text, const Step *step) {
    static const char *const convolutions[] = {
        [CONVOLVE_FORWARD] = "forward", [CONVOLVE_TO_INPUT] = "to_input", [CONVOLVE_TO_FILTER] = "to_filter"};
    static const char *const poolings[] = {[POOL_MEAN] = "mean",
                                           [POOL_MEAN_SPREAD] = "mean_spread",
                                           [POOL_MAX_PICK] = "max_pick",
                                           [POOL_MAX_SPREAD] = "max_spread"};
    switch (step->kind) { /* There is no default, so that the compiler points out a new kind of step. */
    case STEP_CONVOLUTION:
        text_print(text, " %s groups=%" PRId64, convolutions[step->convolution->mode], step->convolution->groups);
        print_window(text, &step->convolution->window);
        break;
    case STEP_POOLING:
        text_print(text, " %s", poolings[step->pooling->mode]);
        print_window(text, &step->pooling->window);
        break;
    case STEP_SCATTER:
    case STEP_SCAN:
        text_print(text, " %s", REDUCTIONS[step->combiner]);
        break;
    case STEP_PATCH:
        text_print(text, " %s", step->combiner == REDUCE_NONE ? "replace" : REDUCTIONS[step->combiner]);
        break;
    case STEP_RESAMPLING:
        text_print(text, "%s%s", step->resampling.is_transposed ? " transposed" : "",
                   step->resampling.has_zero_rule ? " zero_rule" : "");
        break;
    case STEP_FACTORIZATION:
        print_factorization(text, &step->factorization);
        break;
    case STEP_FOURIER:
        text_print(text, " %s", step->is_inverse ? "inverse" : "forward");
        break;
    case STEP_RANDOM:
        print_random(text, &step->random);
        break;
    case STEP_REQUIRE:
    case STEP_EXPECT:
        text_print(text, " ");
        print_quoted(text, step->complaint);
        break;
    case STEP_BATCH_TILES:
        text_print(text, " count=%d", step->tiles->count);
        break;
    case STEP_ATTENTION:
        text_print(text, " block=%" PRId64, step->attention->block);
        break;
    case STEP_MAP:
    case STEP_MATMUL:
    case STEP_GATHER:
    case STEP_SORT:
    case STEP_BITCAST:
    case STEP_KINDS:
        break;
    }
}

static void print_all(const StepPrinter *p);

static void print_step(const StepPrinter *p, int at) {
    const Step *step = p->lowering->steps.items[at];
    Text *text = p->text;
    print_indent(text, p->depth);
    text_print(text, "%d: ", at);
    if (step->kind == STEP_MAP) {
        text_print(text, "map");
    } else {
        print_views(text, step->outputs, step->output_count);
        text_print(text, "%s%s(", step->output_count ? " = " : "", step_kind_name(step->kind));
        print_views(text, step->inputs, step->input_count);
        text_print(text, ")");
    }
    print_parameters(text, step);
    text_print(text, "%s", p->launches && p->launches[at].runs_on_host ? " on the host" : "");
    print_origin(text, step->origin);
    text_print(text, "\n");
    if (step->kind == STEP_MAP) {
        print_map_code(p, step);
    } else if (step->kind == STEP_BATCH_TILES) {
        const Lowering body = batch_tile_body(text->arena, step->tiles);
        const MemoryLayout layout = batch_tile_layout(step->tiles);
        print_all(&(StepPrinter){text, &body, &layout, NULL, step->tiles, p->depth + 1});
    } else if (step->kind == STEP_ATTENTION) {
        print_all(&(StepPrinter){text, &step->attention->body, &step->attention->layout, NULL, NULL, p->depth + 1});
    }
}

static void print_all(const StepPrinter *p) {
    print_used_buffers(p);
    for (int at = 0; at < p->lowering->steps.count; at++) {
        print_step(p, at);
    }
}

void steps_print(Text *text, const Lowering *l, const MemoryLayout *layout, const Launch *launches) {
    print_all(&(StepPrinter){text, l, layout, launches});
}
