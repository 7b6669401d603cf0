/* Finds out how a model breaks the tie at which some quantity is exactly zero. */
#ifndef GTAPE_AUTODIFF_TIES_H
#define GTAPE_AUTODIFF_TIES_H

#include "graph/pattern.h"

/* The side of zero whose derivatives hold at zero itself. */
typedef enum { TIE_NEGATIVE = -1, TIE_UNDECIDED, TIE_POSITIVE } TieSide;

typedef struct TieBreak {
    TieSide side;
    Value threshold; /* Unless it is NULL, the side is taken only if this scalar turns out to be zero. */
} TieBreak;

/* Returns what the nearest node to `n` does, among the ReLUs, maxima, minima and comparisons that switch where `x` is
 * zero. If x is a - b, those include the ones that compare a with b. */
TieBreak tie_break_near(const Node *n, Value x, Opacity opacity);

#endif
