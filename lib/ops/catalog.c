#include "ops/catalog.h"

#include "ops/families.h"

#define LIST_FAMILY(family) family,

const Catalog *catalog_new(Arena *arena, Device *folder) {
    static const Op *const families[] = {OP_FAMILIES(LIST_FAMILY) NULL};
    Catalog *catalog = NEW(arena, Catalog);
    catalog->folder = folder;
    for (const Op *const *family = families; *family; family++) {
        for (const Op *op = *family; op->name; op++) {
            hash_map_put(arena, &catalog->by_name, op->name, op);
            PUSH(arena, &catalog->ops, op);
        }
    }
    return catalog;
}

const Op *catalog_find(const Catalog *catalog, const char *name) {
    const Op *op = hash_map_get(&catalog->by_name, name);
    return op && !(op->flags & OP_INTERNAL) ? op : NULL;
}

OpKind op_kind(const Op *op) {
    if (op->flags & OP_CONSTANT) {
        return OP_KIND_CONSTANT;
    }
    return op->gradient || op->decompose ? OP_KIND_DIFFERENTIABLE : OP_KIND_FORWARD_ONLY;
}
