/* Counted objects, each in an arena of its own. A handle is one of them. */
#ifndef GTAPE_API_OBJECT_H
#define GTAPE_API_OBJECT_H

#include "api/context.h"

typedef enum { OBJECT_INNER, OBJECT_TENSOR, OBJECT_TAPE, OBJECT_FUNCTION, OBJECT_MODEL } ObjectKind;

/* The first field of whatever is counted. */
typedef struct Object {
    ObjectKind kind;
    bool pins_model; /* kept plans may outlast it, and hold a model's memory */
    gtape_context *context;
    Arena *arena;
    uint64_t serial; /* never used again, as an address is */
    int64_t holders;
    VECTOR(struct Object *) kept;
} Object;

/* The call in progress holds a new object. So whatever a failed call made is gone when it ends. */
void *object_new(gtape_context *context, ObjectKind kind, size_t size);
#define NEW_OBJECT(context, kind, Type) ((Type *)object_new(context, kind, sizeof(Type)))

/* Both take NULL, and neither fails. */
void *object_hold(void *object);
void object_release(void *object);

/* Holds `object`, which may be NULL, for as long as `keeper` lives, and returns it. */
void *object_keep(void *keeper, void *object);

/* Holds `fresh` in the place of `old`, and returns it. Never fails. */
void *object_exchange(void *keeper, void *old, void *fresh);

/* A table by objects. They must outlive it. */
void *entry_for(const HashMap *table, const void *object);
void enter_for(Arena *arena, HashMap *table, const void *object, const void *value);

/* Fails, naming `what`, unless the handle is of this kind and this context. */
void require_handle(gtape_context *context, const void *handle, ObjectKind kind, const char *what);

#endif
