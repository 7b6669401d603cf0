#include "api/seeding.h"

#include "ops/catalog.h"
#include "ops/formula.h"

/* This mixing is one to one, and every bit of the result depends on every bit of the word. */
static uint64_t scrambled(uint64_t word) {
    for (int round = 0; round < 3; round++) {
        word = (word ^ word >> 32) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    }
    return word;
}

OperationSeed seed_within(OperationSeed whole, int part) {
    whole.salt = scrambled(whole.salt) + (uint64_t)part;
    return whole;
}

int64_t nonce_at(const gtape_context *context, uint64_t count) {
    return (int64_t)(scrambled(context->seed) + count);
}

static Value long_scalar(Graph *g, int64_t number) {
    return graph_constant(g, tensor_copy(g->arena, &(Tensor){TYPE_INT64, SCALAR_SHAPE, &number}));
}

static Value seed_for(Graph *g, const Node *n) {
    const SeededCatalog *seeded = (const SeededCatalog *)g->catalog;
    const OperationSeed *random = &seeded->random;
    const Attrs seeds =
        ATTRS(INT_ATTR("seed", attr_int(g->arena, n, "seed")), INT_ATTR("seed2", attr_int(g->arena, n, "seed2")));
    const Node *own =
        graph_add(g, seeded->stateful_bits, seeds, VALUES(INTS(g, 1), long_scalar(g, 0), long_scalar(g, INT64_MAX)));
    return PACK(g, entry(g, random->nonces, random->index),
                add(g, as_scalar(g, own->y[0]), long_scalar(g, (int64_t)random->salt)));
}

static void decompose_floats(Graph *g, const Node *n, Value *y) {
    const char *op = str_equal(n->op->name, "RandomStandardNormal") ? "RandomNormal" : n->op->name;
    *y = APPLY_WITH(g, formatted(g->arena, "Stateless%s", op),
                    ATTRS(TYPE_ATTR("dtype", attr_type(g->arena, n, "dtype"))), n->x[0], seed_for(g, n));
}

static void decompose_integers(Graph *g, const Node *n, Value *y) {
    *y = APPLY(g, "StatelessRandomUniformInt", n->x[0], seed_for(g, n), n->x[1], n->x[2]);
}

static void decompose_gamma(Graph *g, const Node *n, Value *y) {
    Value sizes = JOIN(g, as_index(g, n->x[0]), shape_of(g, n->x[1]));
    *y = APPLY(g, "StatelessRandomGammaV2", sizes, seed_for(g, n), n->x[1]);
}

static void decompose_shuffle(Graph *g, const Node *n, Value *y) {
    const Value *stream = graph_add_named(g, "StatelessRandomGetKeyCounterAlg", NO_ATTRS, VALUES(seed_for(g, n)))->y;
    *y = APPLY(g, "StatelessShuffle", n->x[0], stream[0], stream[1], stream[2]);
}

static void decompose_refusal(Graph *g, const Node *n, Value *y) {
    fail(g->arena, "the library cannot repeat the draws of %s; use its stateless form", n->op->name);
}

static const Op *repeatable(Arena *arena, const Op *stateful) {
    static const Op replacements[] = {
        {"RandomUniform", .decompose = decompose_floats},   {"RandomStandardNormal", .decompose = decompose_floats},
        {"TruncatedNormal", .decompose = decompose_floats}, {"RandomUniformInt", .decompose = decompose_integers},
        {"RandomGamma", .decompose = decompose_gamma},      {"RandomShuffle", .decompose = decompose_shuffle},
    };
    Op *op = CLONE(arena, Op, stateful);
    op->infer = NULL;
    op->lower = NULL;
    op->decompose = decompose_refusal;
    for (int i = 0; i < LENGTH(replacements); i++) {
        op->decompose = str_equal(replacements[i].name, op->name) ? replacements[i].decompose : op->decompose;
    }
    return op;
}

SeededCatalog *seeded_catalog_new(Arena *arena, Device *folder) {
    SeededCatalog *seeded = NEW(arena, SeededCatalog);
    Catalog *catalog = &seeded->catalog;
    *catalog = *catalog_new(arena, folder);
    seeded->stateful_bits = catalog_find(catalog, "RandomUniformInt");
    for (int i = 0; i < catalog->ops.count; i++) {
        const Op *op = catalog->ops.items[i];
        if (op->flags & OP_IS_RANDOM) {
            hash_map_put(arena, &catalog->by_name, op->name, repeatable(arena, op));
        }
    }
    return seeded;
}
