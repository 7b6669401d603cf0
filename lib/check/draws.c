#include "check/draws.h"

#include "base/text.h"
#include "check/directions.h"
#include "io/number.h"

#include <math.h>

const Domain DOMAINS[DOMAIN_COUNT] = {{-1, 1, 1, 3}, {0, 1, 0, 1},        {1, 2, 0, 0},
                                      {-1, 0, 0, 1}, {-1, 1, 0, 1, true}, {10, 20, 1, 1}};

static bool has_square_matrices(const Shape *shape) {
    return shape->rank >= 2 && size_from_end(shape, 1) == size_from_end(shape, 2);
}

/* A Hermitian matrix whose diagonal outweighs the rest of each row is positive definite. */
static void make_positive_definite(Tensor *tensor, double scale) {
    const int64_t side = size_from_end(&tensor->shape, 1);
    for (int64_t i = 0; i < tensor_count(tensor); i++) {
        const int64_t row = i / side % side;
        const int64_t column = i % side;
        const Number mirrored = tensor_get(tensor, i + (column - row) * (side - 1));
        if (row == column) {
            tensor_set(tensor, i, (Number){mirrored.real + 2 * (double)side * scale});
        } else if (row > column) {
            tensor_set(tensor, i, (Number){mirrored.real, -mirrored.imaginary});
        }
    }
}

/* A single integer often chooses a branch or counts iterations, so it takes its values in turn. */
static int64_t drawn_integer(const InputDraw *draw, uint64_t stream, int64_t index, int64_t count) {
    const int64_t span = draw->domain.highest_integer - draw->domain.lowest_integer + 1;
    return count == 1 ? draw->domain.highest_integer - (draw->series / 2 + draw->position) % span
                      : draw->domain.lowest_integer + (int64_t)(random_fraction(stream, index) * (double)span);
}

const Tensor *draw_input(Arena *arena, DType type, const Shape *shape, const InputDraw *draw) {
    Tensor *tensor = tensor_new(arena, type, shape);
    const int64_t count = tensor_count(tensor);
    const uint64_t stream = random_stream(arena, FOR_INPUTS, draw->series, draw->position);
    const Domain *domain = &draw->domain;
    const Reals reals = type_in(type, TRAINABLE) ? reals_of(arena, tensor) : (Reals){0};
    for (int64_t i = 0; i < reals.count; i++) {
        reals.at[i] = draw->scale * (domain->low + (domain->high - domain->low) * random_fraction(stream, i));
    }
    if (reals.count > 0 && domain->is_positive_definite && has_square_matrices(shape)) {
        make_positive_definite(tensor, draw->scale);
    }
    /* The first two elements of a mask differ, so that it has both values. */
    for (int64_t i = 0; i < count && type == TYPE_BOOL; i++) {
        tensor_set(tensor, i, (Number){i < 2 ? draw->flag != (i == 1) : random_fraction(stream, i) < 0.5});
    }
    for (int64_t i = 0; i < count && type_in(type, INTEGERS); i++) {
        tensor_set(tensor, i, (Number){drawn_integer(draw, stream, i, count)});
    }
    return tensor;
}

const char *draw_text(Arena *arena, const Tensor *drawn, const InputDraw *draw) {
    const char *shape = shape_text(arena, &drawn->shape);
    if (tensor_count(drawn) == 1) {
        return element_text(arena, drawn, 0);
    }
    if (!type_in(drawn->type, TRAINABLE)) {
        return shape;
    }
    if (draw->domain.is_positive_definite && has_square_matrices(&drawn->shape)) {
        return formatted(arena, "%s, positive definite", shape);
    }
    return formatted(arena, "%s in %.3g..%.3g", shape, draw->scale * draw->domain.low, draw->scale * draw->domain.high);
}
