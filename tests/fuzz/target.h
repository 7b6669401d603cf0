/* A fuzz target: one kind of input, what reads it, and where its first examples come from. */
#ifndef GTAPE_TESTS_FUZZ_TARGET_H
#define GTAPE_TESTS_FUZZ_TARGET_H

#include "base/scramble.h"
#include "base/text.h"

typedef VECTOR(Bytes) Inputs;

typedef struct Dice {
    uint64_t state;
} Dice;

/* In [0, sides). */
static inline int64_t roll(Dice *dice, int64_t sides) {
    dice->state = scrambled(dice->state);
    return (int64_t)(dice->state % (uint64_t)max_i64(sides, 1));
}

#define PICK(dice, array) ((array)[roll(dice, LENGTH(array))])

typedef struct Target {
    const char *name;
    void (*read)(Arena *arena, Bytes input); /* fails to refuse it */
    void (*add_seeds)(Arena *arena, Inputs *seeds);
    /* A change that knows the input's structure; may be NULL, and may fail. */
    Bytes (*mutate)(Arena *arena, Bytes input, Dice *dice);
    bool needs_structure; /* it takes no input that `mutate` did not make */
} Target;

extern const Target ops_target, graph_target, text_target, checkpoint_target, numpy_target, table_target, json_target,
    yaml_target;

/* Ends in NULL. */
extern const Target *const targets[];

/* NULL if there is none. */
const Target *target_named(const char *name);

/* NULL if the input was accepted, else the refusal, which lasts until the next call. A fault aborts. */
const char *target_try(const Target *target, Bytes input);

/* Changes an input in place, within `room` bytes. Returns its size, or 0 if the target could not change it. */
size_t target_mutate(const Target *target, uint8_t *input, size_t size, size_t room, uint64_t seed);

/* They last as long as the process. The working folder must be the repository's root. */
Inputs target_seeds(const Target *target);

/* A small number, or one at the edge of some type. */
int64_t awkward_integer(Dice *dice);

_Noreturn void report_fault(const char *format, ...) PRINTF_LIKE(1);

static inline Bytes bytes_of(const char *text) {
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

#endif
