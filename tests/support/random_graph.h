/* Seeded random graphs. They mix views, broadcasts, reductions and shared values, where fusion can go wrong. */
#ifndef GTAPE_TESTS_RANDOM_GRAPH_H
#define GTAPE_TESTS_RANDOM_GRAPH_H

#include "tests/support/trial.h"

/* The seeds of the large ones follow those of the small ones. */
enum { SMALL_GRAPHS = 240, LARGE_GRAPHS = 24 };

Subject random_subject(int seed, DType type);

#endif
