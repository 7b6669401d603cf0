/* The table of all ops. */
#ifndef GTAPE_OPS_CATALOG_H
#define GTAPE_OPS_CATALOG_H

#include "graph/graph.h"

/* `folder` computes constants while graphs are built. */
const Catalog *catalog_new(Arena *arena, Device *folder);

/* NULL unless a model may use an op of this name. */
const Op *catalog_find(const Catalog *catalog, const char *name);

typedef enum { OP_KIND_DIFFERENTIABLE, OP_KIND_CONSTANT, OP_KIND_FORWARD_ONLY } OpKind;

OpKind op_kind(const Op *op);

#endif
