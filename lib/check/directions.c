#include "check/directions.h"

#include "base/scramble.h"

#include <math.h>

Reals reals_of(Arena *arena, const Tensor *tensor) {
    if (type_real_part(tensor->type) != TYPE_FLOAT64) {
        fail(arena, "a tensor of %s could not be widened to float64", type_name(tensor->type));
    }
    return (Reals){tensor->data, (int64_t)(tensor_bytes(tensor) / sizeof(double))};
}

int64_t element_of_real(const Tensor *tensor, int64_t real) {
    return type_in(tensor->type, COMPLEXES) ? real / 2 : real;
}

Tensor *random_weights(Arena *arena, const Tensor *like, int series) {
    Tensor *weights = tensor_new(arena, like->type, &like->shape);
    const Reals w = reals_of(arena, weights);
    const uint64_t stream = scrambled(scrambled(~arena_context(arena)->settings.seed) + (uint64_t)series);
    for (int64_t i = 0; i < w.count; i++) {
        const double centred = unit_fraction(scrambled(stream + scrambled(i))) - 0.5;
        w.at[i] = centred + copysign(0.5, centred);
    }
    return weights;
}

Tensor *random_direction(Arena *arena, const Tensor *place, int series) {
    Tensor *direction = random_weights(arena, place, series);
    const Reals d = reals_of(arena, direction);
    const Reals x = reals_of(arena, place);
    const double typical = typical_size(x, 1e-3);
    for (int64_t i = 0; i < x.count; i++) {
        d.at[i] *= !isfinite(x.at[i]) ? 0 : typical > 0 ? fmax(fabs(x.at[i]), typical / 2) : 1;
    }
    return direction;
}

double typical_size(Reals reals, double share) {
    double exponents = 0;
    double squares = 0;
    double count = 0;
    for (int64_t i = 0; i < reals.count; i++) {
        if (isnormal(reals.at[i])) {
            exponents += ilogb(reals.at[i]) + 0.5;
            squares += reals.at[i] * reals.at[i];
            count++;
        }
    }
    return count == 0 ? 0 : fmax(exp2(exponents / count), isfinite(squares) ? share * sqrt(squares / count) : 0);
}

Tensor *levelled_direction(Arena *arena, const Tensor *direction, const Tensor *gradient) {
    const double drowning = 10; /* times the typical term */
    Tensor *levelled = tensor_copy(arena, direction);
    const Reals terms = reals_of(arena, levelled);
    const Reals d = reals_of(arena, direction);
    const Reals g = reals_of(arena, gradient);
    double squares = 0;
    double count = 0;
    for (int64_t i = 0; i < d.count; i++) {
        terms.at[i] = fabs(d.at[i] * g.at[i]);
        squares += terms.at[i] * terms.at[i];
        count += terms.at[i] > 0;
    }
    const double typical = typical_size(terms, 1e-4);
    if (!(sqrt(squares) > drowning * typical * sqrt(count))) {
        return NULL;
    }
    for (int64_t i = 0; i < d.count; i++) {
        terms.at[i] = terms.at[i] > typical ? d.at[i] * typical / terms.at[i] : d.at[i];
    }
    return levelled;
}

Tensor *point_on(Arena *arena, Line line, double step) {
    Tensor *place = tensor_copy(arena, line.from);
    const Reals x = reals_of(arena, place);
    const Reals d = reals_of(arena, line.direction);
    for (int64_t i = line.first; i < line.end; i++) {
        x.at[i] += step * d.at[i];
    }
    return place;
}
