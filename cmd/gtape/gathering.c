#include "cmd/gtape/gathering.h"

#include "io/file.h"
#include "io/watch.h"

struct Gathering {
    const Invocation *call;
    int64_t rows;
    Tensor *samples; /* the type and shape of each result */
    Tensor *totals;  /* stacked, or summed in 64 bits */
};

static Tensor new_total(const Gathering *g, const Tensor *sample) {
    Arena *arena = g->call->arena;
    if (g->call->options->reduce) {
        return *tensor_new(arena, type_in(sample->type, COMPLEXES) ? TYPE_COMPLEX128 : TYPE_FLOAT64, &sample->shape);
    }
    Tensor stack = {sample->type, SHAPE(g->rows), NULL};
    shape_extend(arena, &stack.shape, &sample->shape, 0, sample->shape.rank);
    shape_validate(arena, &stack.shape);
    stack.data = sink_spool(g->call->sink, tensor_bytes(&stack));
    return stack;
}

Gathering *gathering_new(const Invocation *call, const NamedTensors *results, int64_t rows) {
    Gathering *g = NEW(call->arena, Gathering);
    *g = (Gathering){call, rows, NEW_ARRAY(call->arena, Tensor, results->count),
                     NEW_ARRAY(call->arena, Tensor, results->count)};
    for (int i = 0; i < results->count; i++) {
        g->samples[i] = *results->items[i].tensor;
        g->totals[i] = new_total(g, &g->samples[i]);
    }
    return g;
}

static void add_up(Tensor *total, const Tensor *term, bool is_first) {
    const int64_t count = (int64_t)(tensor_bytes(total) / sizeof(double));
    const Tensor parts = {type_real_part(term->type), SHAPE(count), term->data};
    double *sums = total->data;
    for (int64_t i = 0; i < count; i++) {
        sums[i] = (is_first ? 0 : sums[i]) + tensor_real(&parts, i);
    }
}

void gathering_add(Gathering *g, const NamedTensors *results, int64_t row) {
    enum { ROWS_BETWEEN_LOOKS = 1024 };
    Arena *arena = g->call->arena;
    if (row % ROWS_BETWEEN_LOOKS == ROWS_BETWEEN_LOOKS - 1) { /* a long run that is spoiled need not finish */
        require_unchanged_files(arena);
    }
    for (int i = 0; i < results->count; i++) {
        const Tensor *result = results->items[i].tensor;
        const size_t bytes = tensor_bytes(result);
        if (!shape_equal(&result->shape, &g->samples[i].shape)) {
            fail(arena, "--each: '%s' has the shape %s for one row and %s for another", results->items[i].name,
                 shape_text(arena, &g->samples[i].shape), shape_text(arena, &result->shape));
        }
        if (g->call->options->reduce) {
            add_up(&g->totals[i], result, row == 0);
            continue;
        }
        memcpy((char *)g->totals[i].data + row * bytes, result->data, bytes);
        if (ends_resident_stretch(row * bytes, bytes)) {
            sink_evict_spools(g->call->sink);
        }
    }
}

void gathering_finish(const Gathering *g, NamedTensors *results) {
    const Reducing reduce = g->call->options->reduce;
    if (reduce == REDUCING_MEAN && g->rows == 0) {
        fail(g->call->arena, "--reduce mean: there are no rows; across shards, take sums and divide them");
    }
    for (int i = 0; i < results->count; i++) {
        const Tensor *total = &g->totals[i];
        for (size_t at = 0; reduce == REDUCING_MEAN && at < tensor_bytes(total) / sizeof(double); at++) {
            ((double *)total->data)[at] /= (double)g->rows;
        }
        /* Totals of integers and booleans stay in float64, since their own types may not hold them. */
        const DType type = reduce && type_in(g->samples[i].type, TRAINABLE) ? g->samples[i].type : total->type;
        results->items[i].tensor = tensor_converted(g->call->arena, total, type, results->items[i].name);
    }
}
