/* Random values for one input that a check was not fed. */
#ifndef GTAPE_CHECK_DRAWS_H
#define GTAPE_CHECK_DRAWS_H

#include "tensor/tensor.h"

/* Where the numbers come from. The later ones are for logarithms, roots, small tables and Cholesky factors. */
typedef struct Domain {
    double low, high;
    int64_t lowest_integer, highest_integer;
    bool is_positive_definite; /* in each square matrix of the last two axes */
} Domain;

enum { DOMAIN_COUNT = 6 };
extern const Domain DOMAINS[DOMAIN_COUNT];

typedef struct InputDraw {
    Domain domain;
    double scale; /* of floats */
    bool flag;    /* the value of a single boolean */
    int series;
    int position; /* of the input */
} InputDraw;

const Tensor *draw_input(Arena *arena, DType type, const Shape *shape, const InputDraw *draw);

/* Such as "float64 [3,8] in -10..10", or "true". */
const char *draw_text(Arena *arena, const Tensor *drawn, const InputDraw *draw);

#endif
