/* Reads values for tensors, in the forms that --feed, --grad-ys, --jvp and --hvp take: NAME=VALUE, a file whose keys
 * are names, or a bare value where only one tensor could be meant. */
#ifndef GTAPE_SESSION_ASSIGNMENTS_H
#define GTAPE_SESSION_ASSIGNMENTS_H

#include "base/text.h"
#include "io/values.h"

/* Says which tensors an option can give values to. */
typedef struct NameResolver {
    const char *option; /* Messages begin with this. */
    const char *sole;   /* The name that a bare value goes to, or NULL if there is none. */
    /* Fails on a name that the option cannot take. Two names for one tensor must give the same position. */
    Recipient (*resolve)(const struct NameResolver *resolver, const char *name);
    void *context;
    /* Tells whether to ignore one of a file's keys. It may be NULL. */
    bool (*skips)(const struct NameResolver *resolver, const char *key, const char *file);
} NameResolver;

typedef struct Assignment {
    Recipient recipient;
    const Tensor *value; /* It has been converted to the recipient's type. */
} Assignment;

typedef VECTOR(Assignment) Assignments;

/* Reads each argument in turn. A later value that names its tensor replaces an earlier one. */
Assignments read_assignments(Arena *arena, const Strings *arguments, const NameResolver *resolver);

/* Returns the VALUE of [NAME=]VALUE and sets `name`, to NULL if there is none. The path of a file that exists is all
 * VALUE, even if it has an equals sign. */
const char *split_argument(Arena *arena, const char *argument, const char **name);

/* Returns the array that NAME=FILE means: the file's only one, or else the one with that name. */
const Tensor *pick_array(Arena *arena, const NamedTensors *read, const char *name, const char *spelling);

#endif
