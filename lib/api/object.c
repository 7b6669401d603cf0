#include "api/object.h"

#include "api/engine.h"

/* This is the reference that the call in progress has to a new object. */
typedef struct PendingObject {
    Arena *arena;
    Object *object; /* It is NULL if memory ran out before the object was made. */
} PendingObject;

static void release_pending(void *resource) {
    const PendingObject *pending = resource;
    if (pending->object) {
        object_release(pending->object);
    } else {
        arena_free(pending->arena);
    }
}

void *object_new(gtape_context *context, ObjectKind kind, size_t size) {
    PendingObject *pending = NEW(context->scratch, PendingObject);
    arena_defer(context->scratch, release_pending, pending);
    pending->arena = arena_child(context->root);
    pending->object = arena_array(pending->arena, 1, size);
    *pending->object = (Object){kind, false, context, pending->arena, ++context->serials, 1};
    context->living++;
    return pending->object;
}

void *object_hold(void *object) {
    if (object) {
        ((Object *)object)->holders++;
    }
    return object;
}

/* The recursion is bounded, since only routines keep others of their kind, and they nest at most MAX_CALL_DEPTH deep.
 */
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

void *object_map_get(const HashMap *table, const void *object) {
    return hash_map_find(table, &((const Object *)object)->serial, sizeof(uint64_t));
}

void object_map_put(Arena *arena, HashMap *table, const void *object, const void *value) {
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
