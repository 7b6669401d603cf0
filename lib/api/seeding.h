/* Makes random ops give new numbers on each call, and the same ones again when a call is rebuilt for its gradient.
 *
 * In a plan, the numbers of a stateful random op depend only on its node's name and on the iterations of loops. Here
 * each such op becomes a stateless one, seeded by those numbers and by a nonce. The nonce is an integer that is new for
 * each operation, and that the plan takes as an input. */
#ifndef GTAPE_API_SEEDING_H
#define GTAPE_API_SEEDING_H

#include "api/context.h"

/* This is what makes the random numbers of one operation differ from those of any other. */
typedef struct OperationSeed {
    Value nonces; /* A vector of int64, which has the operation's nonce at `index`. */
    int index;
    uint64_t salt; /* It encodes the operation's place within the traces and rules around it. */
} OperationSeed;

/* This is a catalog whose stateful random ops are seeded by the OperationSeed that is current while they are built. */
typedef struct SeededCatalog {
    Catalog catalog;
    const Op *stateful_bits;
    OperationSeed random;
} SeededCatalog;

SeededCatalog *seeded_catalog_new(Arena *arena, Device *folder);

/* Returns the seed for one part of an operation. */
OperationSeed seed_within(OperationSeed whole, int part);

/* Returns the nonce that follows `count` others under the context's seed. */
int64_t nonce_at(const gtape_context *context, uint64_t count);

#endif
