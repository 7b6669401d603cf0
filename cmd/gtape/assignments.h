/* Values for tensors, as --feed, --grad-ys, --jvp and --hvp write them: NAME=VALUE, a file keyed by name, or one
 * value where only one tensor could be meant. */
#ifndef GTAPE_CMD_ASSIGNMENTS_H
#define GTAPE_CMD_ASSIGNMENTS_H

#include "base/text.h"
#include "io/values.h"

typedef struct Addressee {
    const char *option;
    const char *sole; /* the name that a bare value goes to; NULL if there is none */
    /* Fails on a name that the option cannot take. Equal tensors have equal positions. */
    Recipient (*resolve)(const struct Addressee *addressee, const char *name);
    void *context;
    /* Whether a key of a file is passed over. May be NULL. */
    bool (*skips)(const struct Addressee *addressee, const char *key, const char *file);
} Addressee;

typedef struct Assignment {
    Recipient recipient;
    const Tensor *value; /* in the recipient's type */
} Assignment;

typedef VECTOR(Assignment) Assignments;

/* A later value that names its tensor replaces an earlier one. */
Assignments read_assignments(Arena *arena, const Strings *arguments, const Addressee *addressee);

/* Returns the VALUE of [NAME=]VALUE, and sets `name` to NULL if there is none. A file that exists is all VALUE. */
const char *split_argument(Arena *arena, const char *argument, const char **name);

/* NAME=FILE takes the file's only array, or the one of that name. */
const Tensor *pick_array(Arena *arena, const NamedTensors *read, const char *name, const char *spelling);

#endif
