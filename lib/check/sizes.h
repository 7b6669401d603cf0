/* Chooses the unknown sizes and ranks of the inputs that a check draws. */
#ifndef GTAPE_CHECK_SIZES_H
#define GTAPE_CHECK_SIZES_H

#include "autodiff/tape.h"

typedef struct SizeSearch {
    Arena *arena;
    const Tape *tape;
    const Shape *declared; /* There is one for each input. */
    int count;
    /* Computes values on inputs of these shapes; NULL if that cannot be done. */
    const Tensor **(*compute)(void *argument, Arena *arena, const Shape *shapes, Values values);
    void *argument;
    Values counts; /* The first search builds these: the size of each tensor of unknown shape. */
} SizeSearch;

/* Small shapes on which the graph runs and no tensor is empty, or as few as can be. Their unknown sizes differ from
 * each other and from the known ones, as far as the graph allows, so that a mixed-up axis shows. NULL if it runs on
 * none. */
const Shape *search_sizes(SizeSearch *search);

/* The smallest shapes, whether or not the graph runs on them. */
const Shape *plainest_sizes(const SizeSearch *search);

/* Longer in the unknown sizes, for rules that lie behind strides. First axes grow only if no others are unknown. */
const Shape *roomier_sizes(const SizeSearch *search, const Shape *shapes);

#endif
