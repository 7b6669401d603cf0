#include "api/object.h"

#include "api/engine.h"

typedef struct Birth {
    Arena *arena;
    Object *object; /* NULL if memory ran out before it was made */
} Birth;

static void end_birth(void *resource) {
    const Birth *birth = resource;
    if (birth->object) {
        object_release(birth->object);
    } else {
        arena_free(birth->arena);
    }
}

void *object_new(gtape_context *context, ObjectKind kind, size_t size) {
    Birth *birth = NEW(context->scratch, Birth);
    arena_defer(context->scratch, end_birth, birth);
    birth->arena = arena_child(context->root);
    birth->object = arena_array(birth->arena, 1, size);
    *birth->object = (Object){kind, false, context, birth->arena, ++context->serials, 1};
    context->living++;
    return birth->object;
}

void *object_hold(void *object) {
    if (object) {
        ((Object *)object)->holders++;
    }
    return object;
}

/* Only routines keep their like, and they nest no deeper than MAX_CALL_DEPTH. */
void object_release(void *object) {
    Object *self = object;
    if (!self || --self->holders > 0) {
        return;
    }
    for (int i = self->kept.count - 1; i >= 0; i--) {
        object_release(self->kept.items[i]);
    }
    self->context->living--;
    arena_free(self->arena);
}

void *object_keep(void *keeper, void *object) {
    Object *self = keeper;
    PUSH(self->arena, &self->kept, object);
    return object_hold(object);
}

void *object_exchange(void *keeper, void *old, void *fresh) {
    Object **place = ((Object *)keeper)->kept.items;
    while (*place != old) {
        place++;
    }
    *place = object_hold(fresh);
    object_release(old);
    return fresh;
}

void *entry_for(const HashMap *table, const void *object) {
    return hash_map_find(table, &((const Object *)object)->serial, sizeof(uint64_t));
}

void enter_for(Arena *arena, HashMap *table, const void *object, const void *value) {
    hash_map_store(arena, table, &((const Object *)object)->serial, sizeof(uint64_t), value);
}

void require_handle(gtape_context *context, const void *handle, ObjectKind kind, const char *what) {
    static const char *const kinds[] = {
        [OBJECT_TENSOR] = "tensor", [OBJECT_TAPE] = "tape", [OBJECT_FUNCTION] = "function", [OBJECT_MODEL] = "model"};
    const Object *object = handle;
    require_pointer(context, object, what);
    if (object->kind != kind) {
        MISUSE(context, "%s is not a %s", what, kinds[kind]);
    }
    if (object->context != context) {
        MISUSE(context, "%s belongs to another context", what);
    }
}

void gtape_release(void *handle) {
    Object *object = handle;
    if (object && object->pins_model) {
        engine_discard(object->context);
    }
    object_release(object);
}
