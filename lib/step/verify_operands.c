/* Checks each kind of step against its description in step.h, which is all that a kernel may assume. */
#include "step/attention.h"
#include "step/fourier.h"
#include "step/names.h"
#include "step/verify_parts.h"

#include <inttypes.h>

static void expect_counts(Verifier *v, const Step *step, int inputs, int outputs) {
    VERIFY(v, step->input_count == inputs && step->output_count == outputs,
           "it has %d inputs and %d outputs, and must have %d and %d", step->input_count, step->output_count, inputs,
           outputs);
}

static void expect_type(Verifier *v, View view, DType type) {
    VERIFY(v, view_type(view) == type, "b%d is %s, and must be %s", view.buffer->id, type_name(view_type(view)),
           type_name(type));
}

static void expect_type_in(Verifier *v, View view, TypeSet types) {
    VERIFY(v, type_in(view_type(view), types), "b%d is %s, which this kind of step does not take", view.buffer->id,
           type_name(view_type(view)));
}

static void expect_rank(Verifier *v, View view, int rank) {
    VERIFY(v, view.shape->rank == rank, "the view of b%d has rank %d, and must have %d", view.buffer->id,
           view.shape->rank, rank);
}

static void expect_shape(Verifier *v, View view, const Shape *shape) {
    VERIFY(v, shape_equal(view.shape, shape), "the view of b%d has the shape %s, and must have %s", view.buffer->id,
           shape_text(v->scratch, view.shape), shape_text(v->scratch, shape));
}

static void expect_elements(Verifier *v, View view, DType type, int64_t count) {
    expect_type(v, view, type);
    VERIFY(v, view_count(view) == count, "the view of b%d has %" PRId64 " elements, and must have %" PRId64,
           view.buffer->id, view_count(view), count);
}

static void expect_like(Verifier *v, View view, DType type, const Shape *shape) {
    expect_type(v, view, type);
    expect_shape(v, view, shape);
}

/* Kernels convert the types that are only stored to and from their widened types, and compute in no such type. */
static void verify_instruction(Verifier *v, const Step *step, int at) {
    const Instruction *code = step->map.code;
    const Instruction *in = &code[at];
    VERIFY(v, (unsigned)in->scalar < SCALAR_COUNT, "there is no such instruction");
    if (in->scalar == SCALAR_LOAD) {
        VERIFY(v, in->operands[0] >= 0 && in->operands[0] < step->input_count, "there is no input %d", in->operands[0]);
        expect_type(v, step->inputs[in->operands[0]], in->type);
        return;
    }
    const int arity = scalar_arity(in->scalar);
    for (int i = 0; i < arity; i++) {
        VERIFY(v, in->operands[i] >= 0 && in->operands[i] < at, "it uses v%d, which is not defined before it",
               in->operands[i]);
    }
    const DType type = code[in->operands[arity - 1]].type;
    for (int i = 0; i < arity; i++) {
        const DType wanted = in->scalar == SCALAR_SELECT && i == 0 ? TYPE_BOOL : type;
        VERIFY(v, code[in->operands[i]].type == wanted, "v%d is %s, and must be %s", in->operands[i],
               type_name(code[in->operands[i]].type), type_name(wanted));
    }
    if (in->scalar != SCALAR_CAST) {
        VERIFY(v, type == type_widened(type), "it computes in %s, which is only stored", type_name(type));
        VERIFY(v, in->type == scalar_result_type(in->scalar, type), "it cannot give %s from %s", type_name(in->type),
               type_name(type));
    }
}

static void verify_map_result(Verifier *v, const Step *step, MapResult result, View y) {
    VERIFY(v, result.value >= 0 && result.value < step->map.length, "there is no value v%d", result.value);
    VERIFY(v, (unsigned)result.reduction < REDUCE_COUNT, "there is no such reduction");
    const DType type = step->map.code[result.value].type;
    const bool is_wide_sum = result.reduction == REDUCE_SUM && type_in(type, FLOATS) && view_type(y) == TYPE_FLOAT64;
    expect_type(v, y, is_wide_sum ? TYPE_FLOAT64 : type);
    if (result.reduction) {
        VERIFY(v, view_footprint(y) == y.buffer->count, "a reduction must fill its buffer");
    } else {
        VERIFY(v, view_footprint(y) == view_count(y), "it writes an element twice without a reduction");
    }
}

static void verify_map(Verifier *v, const Step *step) {
    VERIFY(v, step->output_count > 0, "it has no output");
    for (int i = 0; i < operand_count(step); i++) {
        expect_shape(v, step_operand(step, i), step->outputs->shape);
    }
    for (int at = 0; at < step->map.length; at++) {
        verifier_enter(v, "instruction", at, scalar_instruction_name(step->map.code[at].scalar));
        verify_instruction(v, step, at);
        verifier_leave(v);
    }
    for (int i = 0; i < step->output_count; i++) {
        verifier_enter(v, "output", i, NULL);
        verify_map_result(v, step, step->map.results[i], step->outputs[i]);
        verifier_leave(v);
    }
}

/* `back` counts axes from the end, where 1 is the last. */
static bool is_contiguous_along(View view, int back) {
    return size_from_end(view.shape, back) == 1 || view.strides[view.shape->rank - back] == 1;
}

static void verify_matmul(Verifier *v, const Step *step, DeviceLimits limits) {
    expect_counts(v, step, has_matmul_epilogue(step) ? 3 : 2, 1);
    const View y = *step->outputs;
    const int rank = y.shape->rank;
    VERIFY(v, rank >= 2, "its output is not a matrix");
    VERIFY(v, view_is_dense(y), "its output is not dense");
    expect_type_in(v, y, WIDE_FLOATS);
    const bool is_narrow = view_type(y) == TYPE_FLOAT32 && type_in(view_type(*step->inputs), limits.narrow_factors);
    for (int i = 0; i < 2; i++) {
        const View x = step->inputs[i];
        Shape shape = *y.shape;
        shape.dims[rank - 1 - i] = size_from_end(step->inputs->shape, 1);
        expect_like(v, x, is_narrow ? view_type(*step->inputs) : view_type(y), &shape);
        VERIFY(v, is_contiguous_along(x, 1) || is_contiguous_along(x, 2),
               "input %d has neither contiguous rows nor contiguous columns", i);
    }
    if (has_matmul_epilogue(step)) {
        VERIFY(v, !limits.matmul_lacks_epilogue, "it has an epilogue, which the device lacks");
        expect_like(v, step->inputs[2], view_type(y), y.shape);
        VERIFY(v, is_contiguous_along(step->inputs[2], 1), "its epilogue does not have contiguous rows");
    }
}

static void verify_convolution(Verifier *v, const Step *step, DeviceLimits limits) {
    enum { X, W, Y };
    static const int roles[][3] = {
        [CONVOLVE_FORWARD] = {X, W, Y}, [CONVOLVE_TO_INPUT] = {Y, W, X}, [CONVOLVE_TO_FILTER] = {X, Y, W}};
    const Convolution *c = step->convolution;
    const Window *w = &c->window;
    expect_counts(v, step, 2, 1);
    expect_type_in(v, *step->outputs, WIDE_FLOATS | (has_a_group_for_each_channel(c) ? 0 : limits.narrow_convolutions));
    VERIFY(v, (unsigned)c->mode < LENGTH(roles), "there is no such mode");
    VERIFY(v, c->groups > 0 && w->channels % c->groups == 0 && c->filters % c->groups == 0,
           "its groups do not divide its channels and filters");
    const int64_t counts[] = {[X] = w->batch * window_inputs(w) * w->channels,
                              [W] = window_taps(w) * (w->channels / c->groups) * c->filters,
                              [Y] = w->batch * window_outputs(w) * c->filters};
    for (int i = 0; i < operand_count(step); i++) {
        expect_elements(v, step_operand(step, i), view_type(*step->outputs), counts[roles[c->mode][i]]);
    }
}

static void verify_pooling(Verifier *v, const Step *step) {
    const PoolingMode mode = step->pooling->mode;
    const Window *w = &step->pooling->window;
    const bool is_max = mode == POOL_MAX_PICK || mode == POOL_MAX_SPREAD;
    const bool spreads = mode == POOL_MEAN_SPREAD || mode == POOL_MAX_SPREAD;
    const int64_t image = w->batch * window_inputs(w) * w->channels;
    const int64_t pooled = w->batch * window_outputs(w) * w->channels;
    expect_counts(v, step, 1 + is_max, 1);
    const DType type = view_type(*step->outputs);
    if (is_max) {
        expect_elements(v, step->inputs[0], type, image);
    }
    expect_elements(v, step->inputs[is_max], type, spreads ? pooled : image);
    expect_elements(v, *step->outputs, type, spreads ? image : pooled);
}

static void verify_gather(Verifier *v, const Step *step) {
    expect_counts(v, step, 2, 1);
    expect_rank(v, step->inputs[0], 4);
    expect_rank(v, *step->outputs, 4);
    Shape shape = *step->inputs[0].shape;
    shape.dims[2] = step->outputs->shape->dims[2];
    expect_like(v, *step->outputs, view_type(step->inputs[0]), &shape);
    expect_elements(v, step->inputs[1], TYPE_INT64, shape.dims[0] * shape.dims[2]);
}

static void expect_combiner(Verifier *v, const Step *step) {
    VERIFY(v, step->combiner > REDUCE_NONE && step->combiner < REDUCE_COUNT, "it has no combiner");
}

static void verify_scatter(Verifier *v, const Step *step) {
    expect_counts(v, step, 2, 1);
    expect_combiner(v, step);
    expect_rank(v, *step->outputs, 2);
    expect_rank(v, step->inputs[1], 1);
    expect_type(v, step->inputs[1], TYPE_INT64);
    expect_like(v, step->inputs[0], view_type(*step->outputs),
                &SHAPE(view_count(step->inputs[1]), step->outputs->shape->dims[1]));
}

static void verify_resampling(Verifier *v, const Step *step) {
    expect_counts(v, step, 3, 1);
    const View pixels = step->resampling.is_transposed ? *step->outputs : *step->inputs;
    const View samples = step->resampling.is_transposed ? *step->inputs : *step->outputs;
    expect_type_in(v, pixels, WIDE_FLOATS);
    expect_rank(v, pixels, 3);
    expect_rank(v, step->inputs[1], 2);
    expect_type(v, step->inputs[1], TYPE_INT64);
    expect_like(v, step->inputs[2], view_type(pixels), step->inputs[1].shape);
    expect_like(v, samples, view_type(pixels),
                &SHAPE(pixels.shape->dims[0], step->inputs[1].shape->dims[0], pixels.shape->dims[2]));
}

static void verify_scan(Verifier *v, const Step *step) {
    expect_counts(v, step, 1, 1);
    expect_combiner(v, step);
    expect_rank(v, *step->inputs, 3);
    expect_like(v, *step->outputs, view_type(*step->inputs), step->inputs->shape);
}

static void verify_sort(Verifier *v, const Step *step) {
    expect_counts(v, step, 1, 1);
    expect_rank(v, *step->inputs, 2);
    expect_rank(v, *step->outputs, 2);
    const int64_t *dims = step->inputs->shape->dims;
    expect_like(v, *step->outputs, TYPE_INT64, &SHAPE(dims[0], min_i64(dims[1], step->outputs->shape->dims[1])));
}

static void verify_factorization(Verifier *v, const Step *step) {
    static const int most_outputs[] = {
        [FACTOR_CHOLESKY] = 1, [FACTOR_LU] = 3,   [FACTOR_QR] = 2,     [FACTOR_SVD] = 3,       [FACTOR_HERMITIAN] = 2,
        [FACTOR_EIGEN] = 2,    [FACTOR_ROOT] = 1, [SOLVE_GENERAL] = 2, [SOLVE_TRIANGULAR] = 1, [SOLVE_BANDED] = 1};
    const Factorization *f = &step->factorization;
    VERIFY(v, (unsigned)f->method < LENGTH(most_outputs), "there is no such method");
    expect_counts(v, step, f->method < SOLVE_GENERAL ? 1 : 2,
                  (int)clamp(step->output_count, 1, most_outputs[f->method]));
    expect_type_in(v, *step->inputs, WIDE_FLOATS | COMPLEXES);
    const int batch_rank = step->inputs->shape->rank - 2;
    for (int i = 0; i < operand_count(step); i++) {
        const View view = step_operand(step, i);
        VERIFY(v,
               batch_rank >= 0 && view.shape->rank >= batch_rank && shape_span(view.shape, 0, batch_rank) == f->batch,
               "the view of b%d is not a batch of %" PRId64, view.buffer->id, f->batch);
    }
}

static void verify_fourier(Verifier *v, const Step *step, DeviceLimits limits) {
    expect_counts(v, step, 1, 1);
    expect_rank(v, *step->inputs, 3);
    expect_rank(v, *step->outputs, 3);
    const bool is_to_real = !type_in(view_type(*step->outputs), COMPLEXES);
    const View signal = is_to_real ? *step->outputs : *step->inputs;
    const int64_t *dims = signal.shape->dims;
    expect_type_in(v, signal, WIDE_FLOATS | COMPLEXES);
    const bool is_real = !type_in(view_type(signal), COMPLEXES);
    expect_like(v, is_to_real ? *step->inputs : *step->outputs, type_complex(type_real_part(view_type(signal))),
                is_real ? &SHAPE(dims[0], half_spectrum_length(dims[1]), 1) : signal.shape);
    VERIFY(v, !(is_real || limits.fourier_needs_rows) || dims[2] == 1, "its lines are not rows");
    VERIFY(v, has_only_small_factors(dims[1]), "its length has a large prime factor");
}

static void verify_random(Verifier *v, const Step *step) {
    const Distribution distribution = step->random.distribution;
    const bool is_gamma = distribution == RANDOM_GAMMA;
    const bool has_key = step->input_count > is_gamma;
    expect_counts(v, step, 2 * has_key + is_gamma, 1);
    if (has_key) {
        expect_elements(v, step->inputs[0], TYPE_UINT64, 1);
        expect_elements(v, step->inputs[1], TYPE_UINT64, 2);
    }
    if (is_gamma) {
        const View shapes = step->inputs[step->input_count - 1];
        expect_type(v, shapes, TYPE_FLOAT64);
        expect_type(v, *step->outputs, TYPE_FLOAT64);
        VERIFY(v, view_count(shapes) > 0 && view_count(*step->outputs) % view_count(shapes) == 0,
               "its output does not have the same number of samples for each parameter");
    } else if (distribution == RANDOM_PERMUTATION) {
        expect_type(v, *step->outputs, TYPE_INT64);
    } else {
        expect_type_in(v, *step->outputs,
                       distribution == RANDOM_BITS ? 1 << TYPE_UINT32 | 1 << TYPE_UINT64 : WIDE_FLOATS);
    }
}

static void verify_bitcast(Verifier *v, const Step *step) {
    expect_counts(v, step, 1, 1);
    const View x = *step->inputs;
    const View y = *step->outputs;
    VERIFY(v, view_count(x) * type_size(view_type(x)) == view_count(y) * type_size(view_type(y)),
           "its input and its output differ in their number of bytes");
}

static void verify_attention(Verifier *v, const Step *step) {
    const Attention *a = step->attention;
    VERIFY(v, a->block > 0 && a->block <= a->queries, "its block does not fit its queries");
    for (int i = 0; i < operand_count(step); i++) {
        const View view = step_operand(step, i);
        const AttentionRole role = a->roles[i];
        const int64_t rows = size_from_end(view.shape, 2);
        VERIFY(v, view.shape->rank >= 2 && shape_span(view.shape, 0, view.shape->rank - 2) == a->heads,
               "the view of b%d does not have %" PRId64 " heads", view.buffer->id, a->heads);
        VERIFY(v,
               role == PER_SCORE ? (rows == a->keys || rows == 1) && size_from_end(view.shape, 1) == a->queries
                                 : rows == (role == PER_KEY ? a->keys : a->queries),
               "the view of b%d does not fit the keys and the queries", view.buffer->id);
        VERIFY(v, i < step->input_count || view_is_dense(view), "the view of b%d is not dense", view.buffer->id);
        expect_type(v, view, a->body.buffers.items[i]->type);
    }
    for (int at = 0; at < a->body.steps.count; at++) {
        const Step *inner = a->body.steps.items[at];
        VERIFY(v, inner->kind == STEP_MATMUL || inner->kind == STEP_MAP, "inner step %d is no map or matmul", at);
        VERIFY(v, (at >= first_sink(step)) == (inner->outputs->buffer->id < operand_count(step)),
               "its outputs must come from its last steps");
    }
}

static void verify_check(Verifier *v, const Step *step) {
    expect_counts(v, step, 1, 0);
    expect_elements(v, *step->inputs, TYPE_BOOL, 1);
    VERIFY(v, step->complaint, "it has no message");
}

void verify_operands(Verifier *v, const Step *step, DeviceLimits limits) {
    VERIFY(v, (unsigned)step->kind < STEP_KINDS, "there is no such kind of step");
    const bool may_be_strided = step->kind == STEP_MAP || step->kind == STEP_MATMUL || step->kind == STEP_ATTENTION;
    for (int i = 0; !may_be_strided && i < operand_count(step); i++) {
        const View view = step_operand(step, i);
        VERIFY(v, view_is_dense(view), "the view of b%d is not dense", view.buffer->id);
        VERIFY(v, step->kind != STEP_BATCH_TILES || view_is_whole(view), "the view of b%d is not whole",
               view.buffer->id);
    }
    switch (step->kind) { /* There is no default, so that the compiler points out a new kind of step. */
    case STEP_MAP:
        verify_map(v, step);
        break;
    case STEP_MATMUL:
        verify_matmul(v, step, limits);
        break;
    case STEP_CONVOLUTION:
        verify_convolution(v, step, limits);
        break;
    case STEP_POOLING:
        verify_pooling(v, step);
        break;
    case STEP_GATHER:
        verify_gather(v, step);
        break;
    case STEP_SCATTER:
        verify_scatter(v, step);
        break;
    case STEP_PATCH:
        VERIFY(v, false, "it reads its output, which no step of a plan may do");
        break;
    case STEP_RESAMPLING:
        verify_resampling(v, step);
        break;
    case STEP_SCAN:
        verify_scan(v, step);
        break;
    case STEP_SORT:
        verify_sort(v, step);
        break;
    case STEP_FACTORIZATION:
        verify_factorization(v, step);
        break;
    case STEP_FOURIER:
        verify_fourier(v, step, limits);
        break;
    case STEP_RANDOM:
        verify_random(v, step);
        break;
    case STEP_BITCAST:
        verify_bitcast(v, step);
        break;
    case STEP_REQUIRE:
    case STEP_EXPECT:
        verify_check(v, step);
        break;
    case STEP_ATTENTION:
        verify_attention(v, step);
        break;
    case STEP_BATCH_TILES: /* verify.c checks the steps inside it. */
    case STEP_KINDS:
        break;
    }
}
