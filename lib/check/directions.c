#include "check/directions.h"

#include "base/scramble.h"

#include <math.h>
#include <string.h>

Reals reals_of(const Arena *arena, const Tensor *tensor) {
    if (type_real_part(tensor->type) != TYPE_FLOAT64) {
        fail(arena, "a tensor of %s could not be widened to float64", type_name(tensor->type));
    }
    return (Reals){tensor->data, (int64_t)(tensor_bytes(tensor) / sizeof(double))};
}

int64_t element_of_real(const Tensor *tensor, int64_t real) {
    return type_in(tensor->type, COMPLEXES) ? real / 2 : real;
}

/* What ilogb gives for a normal number, without a call for each element of a large tensor. */
static int binary_exponent(double number) {
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return (int)(bits >> 52 & 0x7FF) - 1023;
}

/* The products of two rows of numbers, which are never stored, since the rows may be large. `factors` may be NULL. */
static double typical_product(Reals reals, const double *factors, double share) {
    int64_t exponents = 0;
    int64_t count = 0;
    double squares = 0;
    for (int64_t i = 0; i < reals.count; i++) {
        const double product = factors ? reals.at[i] * factors[i] : reals.at[i];
        if (isnormal(product)) {
            exponents += binary_exponent(product);
            squares += product * product;
            count++;
        }
    }
    if (count == 0) {
        return 0;
    }
    return fmax(exp2((double)exponents / (double)count + 0.5),
                isfinite(squares) ? share * sqrt(squares / (double)count) : 0);
}

double typical_size(Reals reals, double share) {
    return typical_product(reals, NULL, share);
}

double largest_size(Reals reals) {
    double largest = 0;
    for (int64_t i = 0; i < reals.count; i++) {
        largest = isfinite(reals.at[i]) && fabs(reals.at[i]) > largest ? fabs(reals.at[i]) : largest;
    }
    return largest;
}

uint64_t random_stream(const Arena *arena, Purpose purpose, int series, int position) {
    const uint64_t by_purpose = scrambled(scrambled(~arena_context(arena)->settings.seed) + purpose);
    return scrambled(scrambled(by_purpose + (uint64_t)series) + (uint64_t)position);
}

double random_fraction(uint64_t stream, int64_t index) {
    return unit_fraction(scrambled(stream + (uint64_t)index * UINT64_C(0x9E3779B97F4A7C15)));
}

Tensor *random_weights(Arena *arena, const Tensor *like, uint64_t stream) {
    Tensor *weights = tensor_new(arena, like->type, &like->shape);
    const Reals w = reals_of(arena, weights);
    for (int64_t i = 0; i < w.count; i++) {
        const double centred = random_fraction(stream, i) - 0.5;
        w.at[i] = centred + copysign(0.5, centred);
    }
    return weights;
}

Tensor *random_direction(Arena *arena, const Tensor *place, uint64_t stream) {
    Tensor *direction = random_weights(arena, place, stream);
    const Reals d = reals_of(arena, direction);
    const Reals x = reals_of(arena, place);
    const double typical = typical_size(x, 1e-3);
    const double shortest = typical > 0 ? typical / 2 : 1;
    for (int64_t i = 0; i < x.count; i++) {
        d.at[i] *= !isfinite(x.at[i]) ? 0 : fabs(x.at[i]) > shortest ? fabs(x.at[i]) : shortest;
    }
    return direction;
}

Tensor *moved_at_random(Arena *arena, const Tensor *place, double step, uint64_t stream) {
    Tensor *moved = random_direction(arena, place, stream);
    const Reals to = reals_of(arena, moved);
    const Reals from = reals_of(arena, place);
    for (int64_t i = 0; i < to.count; i++) {
        to.at[i] = from.at[i] + step * to.at[i];
    }
    return moved;
}

double drowning_level(const Arena *arena, const Tensor *direction, const Tensor *gradient) {
    const double drowning = 10; /* Terms drown the others from this multiple of the typical one. */
    const Reals d = reals_of(arena, direction);
    const Reals g = reals_of(arena, gradient);
    double squares = 0;
    double count = 0;
    for (int64_t i = 0; i < d.count; i++) {
        const double term = fabs(d.at[i] * g.at[i]);
        squares += term * term;
        count += term > 0;
    }
    const double typical = typical_product(d, g.at, 1e-4);
    return sqrt(squares) > drowning * typical * sqrt(count) ? typical : INFINITY;
}

void level_direction(const Arena *arena, Tensor *direction, const Tensor *gradient, double level) {
    const Reals d = reals_of(arena, direction);
    const Reals g = reals_of(arena, gradient);
    for (int64_t i = 0; isfinite(level) && i < d.count; i++) {
        const double term = fabs(d.at[i] * g.at[i]);
        d.at[i] *= term > level ? level / term : 1;
    }
}

void scale_reals(Reals reals, double factor) {
    for (int64_t i = 0; i < reals.count; i++) {
        reals.at[i] *= factor;
    }
}
