/* Rematerializes cheap residuals for the sake of speed. A residual that is kept for the backward pass goes out to
 * memory and comes back, and fresh memory is slow to get. It is computed again instead if the steps that lead to it
 * take less time than that. */
#include "passes/axes.h"
#include "passes/passes.h"
#include "passes/remat.h"

#include <math.h>

/* These are times for one element, in units of one multiply-add of a matmul. */
enum { CHEAP_INSTRUCTION = 1, EXPENSIVE_INSTRUCTION = 24, WINDOW_TERM = 3, CACHE_ACCESS = 3 };

/* This is the time to start a step, in the units of `RematPrice.time`. */
enum { STEP_TIME = 1 << 17 };

/* Residuals of no more than this in total stay in the last-level cache, so keeping them is cheap. */
enum { CACHED_BYTES = 32 << 20 };

/* What it costs to compute a value again. */
typedef struct RematPrice {
    double time; /* This is the time of the steps that would run only for its sake, times the size of their elements. */
    int chain;   /* This many rematerialized values lead to it in a row, and would be in memory together. */
} RematPrice;

/* An allowance is the time that keeping one element costs, and the longest chain allowed. A device that sends a
 * rematerialized value through memory gains less, and so gets the smaller allowance. */
static const RematPrice FUSING_ALLOWANCE = {48, 4};
static const RematPrice STORING_ALLOWANCE = {13, 1};

typedef struct CheapRemat {
    Rematerializer *r;
    RematPrice *prices; /* This is indexed by buffer id. */
    RematPrice allowance;
    double step_time;
} CheapRemat;

static double bytes_of(View view) {
    return (double)view_footprint(view) * type_size(view_type(view));
}

static double map_time(const Step *step) {
    double time = 0;
    for (int i = 0; i < step->output_count; i++) {
        time += step->map.results[i].reduction ? INFINITY : 0;
    }
    for (const Instruction *in = step->map.code; in < step->map.code + step->map.length; in++) {
        time += in->scalar == SCALAR_LOAD ? 0 : scalar_is_cheap(in->scalar) ? CHEAP_INSTRUCTION : EXPENSIVE_INSTRUCTION;
    }
    return time;
}

/* Whether batch tiling can neither split a matmul's sums into partial sums, nor leave it with a single row. */
static bool is_tiled_by_several_rows(const Step *matmul) {
    return tiled_axis(matmul, matmul->input_count) != WHOLE &&
           size_from_end(matmul->inputs->shape, 2) > MOST_BATCH_TILES;
}

/* Returns the time to repeat a step for one element, or infinity if it must not be repeated. A repeat must give the
 * same bits even if only one of the two is tiled, because the gradient of a maximum compares them. */
static double time_for_element(const Step *step) {
    if (step->kind == STEP_MAP) {
        return map_time(step);
    }
    if (step->kind == STEP_MATMUL && is_tiled_by_several_rows(step)) {
        const int64_t terms = size_from_end(step->inputs->shape, 1);
        return terms <= TILE_INVARIANT_TERMS ? (double)terms : INFINITY;
    }
    if (step->kind == STEP_CONVOLUTION && step->convolution->mode == CONVOLVE_FORWARD) {
        const Convolution *convolution = step->convolution;
        const double terms = (double)view_count(step->inputs[1]) / (double)convolution->filters;
        return terms <= TILE_INVARIANT_TERMS ? WINDOW_TERM * terms : INFINITY;
    }
    return INFINITY;
}

/* Returns the price of repeating a step. It includes the outputs' prices so far, which are those of the steps that
 * wrote other parts of the same buffers. */
static RematPrice price_of(const CheapRemat *c, const Step *step) {
    RematPrice price = {c->step_time + time_for_element(step) * bytes_of(*step->outputs)};
    for (int i = 0; i < operand_count(step); i++) {
        const View operand = step_operand(step, i);
        price.time += CACHE_ACCESS * bytes_of(operand) + c->prices[operand.buffer->id].time;
        price.chain = (int)max_i64(price.chain, c->prices[operand.buffer->id].chain);
    }
    for (int i = 0; i < step->output_count; i++) {
        const LiveRange *range = live_range_of(c->r, step->outputs[i]);
        const bool is_tangled = step->output_count > 1 && range->first_write != range->last_write;
        price.time += is_tangled || step->outputs[i].buffer->kind != BUFFER_SCRATCH ? INFINITY : 0;
    }
    return price;
}

/* Decides whether to rematerialize the outputs of a step. A value that the backward pass does not read is judged too,
 * since a repeated step may read it. That step then inherits the price of either repeating or keeping the value. */
static void judge(const CheapRemat *c, int at) {
    const Rematerializer *r = c->r;
    const Step *step = r->steps->items[at];
    const RematPrice price = price_of(c, step);
    double bytes = 0;
    double waiting = 0;
    for (int i = 0; i < step->output_count; i++) {
        const int id = step->outputs[i].buffer->id;
        bytes += scratch_bytes(r, id);
        waiting += outlasts_peak(r, id) ? scratch_bytes(r, id) : 0;
    }
    const bool is_rematerialized =
        price.time <= c->allowance.time * (waiting > 0 ? waiting : bytes) && price.chain < c->allowance.chain;
    for (int i = 0; i < step->output_count; i++) {
        const int id = step->outputs[i].buffer->id;
        if (r->ranges[id].last_write != at) {
            c->prices[id] = price;
        } else if (is_rematerialized) {
            r->ranges[id].is_rematerialized = true;
            c->prices[id] = waiting > 0 ? (RematPrice){0, price.chain + 1} : price;
        } else {
            c->prices[id] = (RematPrice){outlasts_peak(r, id) ? 0 : c->allowance.time * scratch_bytes(r, id)};
        }
    }
}

void remat_cheap_values(Lowering *l, Eagerness eagerness) {
    const double cached = eagerness == EAGERLY ? 0 : CACHED_BYTES;
    double bytes = 0;
    for (int id = 0; id < l->buffers.count; id++) {
        bytes += (double)buffer_bytes(l->buffers.items[id]);
    }
    if (bytes < cached || l->steps.count == 0) {
        return;
    }
    Rematerializer r = remat_begin(l->arena, l);
    const CheapRemat c = {&r, NEW_ARRAY(r.scratch, RematPrice, l->buffers.count),
                          l->limits.remat_goes_through_memory ? STORING_ALLOWANCE : FUSING_ALLOWANCE,
                          eagerness == EAGERLY ? 0 : STEP_TIME};
    const bool overflows = waiting_bytes(&r, false)[r.peak] >= cached;
    for (int at = 0; at < r.peak && overflows; at++) {
        if (l->steps.items[at]->output_count > 0) {
            judge(&c, at);
        }
    }
    *l = remat_finish(&r);
}
