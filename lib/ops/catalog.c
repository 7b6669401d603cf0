#include "ops/catalog.h"

#include "ops/families.h"

#define LIST_FAMILY(family) family,

void catalog_add_family(Arena *arena, Catalog *catalog, const Op *family) {
    for (const Op *op = family; op->name; op++) {
        if (hash_map_get(&catalog->by_name, op->name)) {
            fail(arena, "the op %s is defined twice", op->name);
        }
        hash_map_put(arena, &catalog->by_name, op->name, op);
        PUSH(arena, &catalog->ops, op);
    }
}

const Catalog *catalog_new(Arena *arena, Device *folder) {
    static const Op *const families[] = {OP_FAMILIES(LIST_FAMILY) NULL};
    Catalog *catalog = NEW(arena, Catalog);
    catalog->folder = folder;
    for (const Op *const *family = families; *family; family++) {
        catalog_add_family(arena, catalog, *family);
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
