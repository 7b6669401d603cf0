/* Random numbers that differ from call to call, and repeat when a call is built again for its gradient.
 *
 * A plan's stateful draws depend only on their nodes' names and the iterations of loops. Here each becomes a stateless
 * op, seeded by such a draw and by a number that the plan takes as an input. */
#ifndef GTAPE_API_SEEDING_H
#define GTAPE_API_SEEDING_H

#include "api/context.h"

/* What tells apart the draws of one operation. */
typedef struct DrawSeries {
    Value numbers; /* a vector of int64, in which it has */
    int index;
    uint64_t salt; /* its place within the operations around it */
} DrawSeries;

/* A catalog whose stateful random ops draw from `series`. */
typedef struct Drawing {
    Catalog catalog;
    const Op *stateful_bits;
    DrawSeries series;
} Drawing;

Drawing *drawing_new(Arena *arena, Device *folder);

/* The series of one part of an operation. */
DrawSeries series_within(DrawSeries whole, int part);

/* The number that follows `count` others under the context's seed. */
int64_t draw_number(const gtape_context *context, uint64_t count);

#endif
