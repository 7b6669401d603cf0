/* An object is reference-counted and has an arena of its own. Every handle is an object, and so are routines. */
#ifndef GTAPE_API_OBJECT_H
#define GTAPE_API_OBJECT_H

#include "api/context.h"

typedef enum { OBJECT_INNER, OBJECT_TENSOR, OBJECT_TAPE, OBJECT_FUNCTION, OBJECT_MODEL } ObjectKind;

/* Each kind of object has this as its first field. */
typedef struct Object {
    ObjectKind kind;
    /* Cached plans could keep a model's memory after its release, so releasing this discards the engine. */
    bool pins_model;
    gtape_context *context;
    Arena *arena;
    uint64_t serial; /* Unlike an address, it is never used again for another object. */
    int64_t holders;
    VECTOR(struct Object *) kept;
} Object;

/* Only the public call in progress holds a new object, so whatever a failed call has made is gone when it ends. */
void *object_new(gtape_context *context, ObjectKind kind, size_t size);
#define NEW_OBJECT(context, kind, Type) ((Type *)object_new(context, kind, sizeof(Type)))

/* These add and remove a reference. Both take NULL, and neither fails. */
void *object_hold(void *object);
void object_release(void *object);

/* Holds `object`, which may be NULL, for as long as `keeper` lives, and returns it. */
void *object_keep(void *keeper, void *object);

/* Makes `keeper` hold `fresh` in place of `old`, and returns `fresh`. It never fails. */
void *object_exchange(void *keeper, void *old, void *fresh);

/* These read and write a map whose keys are objects. The objects must outlive the map. */
void *object_map_get(const HashMap *table, const void *object);
void object_map_put(Arena *arena, HashMap *table, const void *object, const void *value);

/* Fails, and calls the handle `what`, unless it is of this kind and belongs to this context. */
void require_handle(gtape_context *context, const void *handle, ObjectKind kind, const char *what);

#endif
