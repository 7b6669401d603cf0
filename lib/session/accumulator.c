#include "session/accumulator.h"

#include "io/file.h"
#include "io/watch.h"

struct RowAccumulator {
    Arena *arena;
    int64_t rows;
    RowReduction reduction;
    Sink *sink;
    Tensor *samples; /* They give the type and the shape that each result has for one row. */
    Tensor *totals;  /* Each result is stacked here, or summed in 64 bits so that many rows lose no precision. */
};

static Tensor new_total(const RowAccumulator *a, const Tensor *sample) {
    Arena *arena = a->arena;
    if (a->reduction != ROWS_STACKED) {
        return *tensor_new(arena, type_in(sample->type, COMPLEXES) ? TYPE_COMPLEX128 : TYPE_FLOAT64, &sample->shape);
    }
    Tensor stack = {sample->type, SHAPE(a->rows), NULL};
    shape_extend(arena, &stack.shape, &sample->shape, 0, sample->shape.rank);
    shape_validate(arena, &stack.shape);
    stack.data = sink_spool(a->sink, tensor_bytes(&stack));
    return stack;
}

RowAccumulator *accumulator_new(Arena *arena, const NamedTensors *results, int64_t rows, RowReduction reduction,
                                Sink *sink) {
    RowAccumulator *a = NEW(arena, RowAccumulator);
    *a = (RowAccumulator){arena,
                          rows,
                          reduction,
                          sink,
                          NEW_ARRAY(arena, Tensor, results->count),
                          NEW_ARRAY(arena, Tensor, results->count)};
    for (int i = 0; i < results->count; i++) {
        a->samples[i] = *results->items[i].tensor;
        a->totals[i] = new_total(a, &a->samples[i]);
    }
    return a;
}

/* A complex number is added as its two real parts. */
static void add_up(Tensor *total, const Tensor *term, bool is_first) {
    const int64_t count = (int64_t)(tensor_bytes(total) / sizeof(double));
    const Tensor parts = {type_real_part(term->type), SHAPE(count), term->data};
    double *sums = total->data;
    for (int64_t i = 0; i < count; i++) {
        sums[i] = (is_first ? 0 : sums[i]) + tensor_real(&parts, i);
    }
}

void accumulator_add(RowAccumulator *a, const NamedTensors *results, int64_t row) {
    enum { ROWS_BETWEEN_CHECKS = 1024 };
    Arena *arena = a->arena;
    if (row % ROWS_BETWEEN_CHECKS ==
        ROWS_BETWEEN_CHECKS - 1) { /* A long run whose files have changed need not finish. */
        require_unchanged_files(arena);
    }
    for (int i = 0; i < results->count; i++) {
        const Tensor *result = results->items[i].tensor;
        const size_t bytes = tensor_bytes(result);
        if (!shape_equal(&result->shape, &a->samples[i].shape)) {
            fail(arena, "--each: '%s' has the shape %s for one row and %s for another", results->items[i].name,
                 shape_text(arena, &a->samples[i].shape), shape_text(arena, &result->shape));
        }
        if (a->reduction != ROWS_STACKED) {
            add_up(&a->totals[i], result, row == 0);
            continue;
        }
        memcpy((char *)a->totals[i].data + row * bytes, result->data, bytes);
        if (ends_eviction_chunk(row * bytes, bytes)) {
            sink_evict_spools(a->sink);
        }
    }
}

void accumulator_finish(const RowAccumulator *a, NamedTensors *results) {
    if (a->reduction == ROWS_AVERAGED && a->rows == 0) {
        fail(a->arena, "--reduce mean: there are no rows; across shards, take sums and divide them");
    }
    for (int i = 0; i < results->count; i++) {
        const Tensor *total = &a->totals[i];
        for (size_t at = 0; a->reduction == ROWS_AVERAGED && at < tensor_bytes(total) / sizeof(double); at++) {
            ((double *)total->data)[at] /= (double)a->rows;
        }
        /* Totals of integers and booleans stay in float64, since their own types may not hold them. */
        const DType type =
            a->reduction != ROWS_STACKED && type_in(a->samples[i].type, TRAINABLE) ? a->samples[i].type : total->type;
        results->items[i].tensor = tensor_converted(a->arena, total, type, results->items[i].name);
    }
}
