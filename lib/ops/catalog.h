/* The table of all ops. */
#ifndef GTAPE_OPS_CATALOG_H
#define GTAPE_OPS_CATALOG_H

#include "graph/graph.h"

/* `folder` computes constants while graphs are built. */
const Catalog *catalog_new(Arena *arena, Device *folder);

/* Adds an array of ops that ends in one without a name. It fails on a name that the catalog already has, since one
 * definition would silently hide the other. */
void catalog_add_family(Arena *arena, Catalog *catalog, const Op *family);

/* Returns NULL unless a model may use an op of this name. */
const Op *catalog_find(const Catalog *catalog, const char *name);

typedef enum { OP_KIND_DIFFERENTIABLE, OP_KIND_CONSTANT, OP_KIND_FORWARD_ONLY } OpKind;

OpKind op_kind(const Op *op);

#endif
