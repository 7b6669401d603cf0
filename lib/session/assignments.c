#include "session/assignments.h"

#include "base/hash_map.h"
#include "io/file.h"

typedef struct AssignmentList {
    Assignments assignments;
    HashMap places; /* This leads from a recipient's position to the index of its assignment. */
} AssignmentList;

static Assignment *earlier_assignment(const AssignmentList *all, const Recipient *recipient) {
    const int *place = hash_map_find(&all->places, &recipient->position, sizeof(int));
    return place ? &all->assignments.items[*place] : NULL;
}

static void assign(Arena *arena, AssignmentList *all, Recipient recipient, const Tensor *value) {
    const Assignment assignment = {recipient, value_fitted(arena, value, &recipient)};
    Assignment *earlier = earlier_assignment(all, &recipient);
    if (earlier) {
        *earlier = assignment;
    } else {
        hash_map_store(arena, &all->places, CLONE(arena, int, &recipient.position), sizeof(int),
                       CLONE(arena, int, &all->assignments.count));
        PUSH(arena, &all->assignments, assignment);
    }
}

const Tensor *pick_array(Arena *arena, const NamedTensors *read, const char *name, const char *spelling) {
    for (int i = 0; i < read->count; i++) {
        if (read->count == 1 || str_equal(read->items[i].name, name)) {
            return read->items[i].tensor;
        }
    }
    fail(arena, "%s holds %d arrays, and none is named '%s'", spelling, read->count, name);
}

const char *split_argument(Arena *arena, const char *argument, const char **name) {
    const char *equals = file_exists(argument) ? NULL : strchr(argument, '=');
    *name = equals ? substring(arena, argument, equals - argument) : NULL;
    return equals ? equals + 1 : argument;
}

static void read_argument(Arena *arena, AssignmentList *all, const char *argument, const NameResolver *resolver) {
    const char *typed = NULL;
    const char *spelling = split_argument(arena, argument, &typed);
    const char *name = typed ? typed : resolver->sole;
    if (!*spelling) {
        fail(arena, "%s %s: the value is missing", resolver->option, argument);
    }
    const Recipient recipient = name ? resolver->resolve(resolver, name) : (Recipient){0};
    const NamedTensors read = values_read(arena, spelling, name ? &recipient : NULL);
    if (!typed && (read.count != 1 || read.items[0].name)) {
        for (int i = 0; i < read.count; i++) {
            if (!resolver->skips || !resolver->skips(resolver, read.items[i].name, spelling)) {
                assign(arena, all, resolver->resolve(resolver, read.items[i].name), read.items[i].tensor);
            }
        }
    } else if (name && !typed && earlier_assignment(all, &recipient)) {
        fail(arena, "%s: '%s' has a value already, and %s is a second; write a list as [1,2] and a fraction as 1.5",
             resolver->option, name, argument);
    } else if (name) {
        assign(arena, all, recipient, pick_array(arena, &read, name, spelling));
    } else {
        fail(arena, "%s %s: say which tensor it is for, as NAME=%s", resolver->option, argument, argument);
    }
}

Assignments read_assignments(Arena *arena, const Strings *arguments, const NameResolver *resolver) {
    AssignmentList all = {0};
    for (int i = 0; i < arguments->count; i++) {
        read_argument(arena, &all, arguments->items[i], resolver);
    }
    return all.assignments;
}
