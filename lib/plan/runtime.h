/* What the plans on one device share: the arena of scratch memory, the tensors between them, and the profile. */
#ifndef GTAPE_PLAN_RUNTIME_H
#define GTAPE_PLAN_RUNTIME_H

#include "base/table.h"
#include "step/device.h"

typedef enum {
    PLAN_TUNED,
    PLAN_PLAIN, /* one step for each op, with nothing merged, simplified or fused; tests compare the two */
} PlanStyle;

/* A counted tensor. When the last holder lets go, its memory waits for the next tensor of about that size. */
typedef struct Datum {
    Tensor tensor;
    uint64_t stamp; /* that no earlier datum had */
    int holders;
    int size_class;
    struct Datum *next_free;
    /* A list, whose tensor is a variant with the elements' shape, is one of two things. It has `slots`, an array of
     * its elements; or it is `base` with `item` at `index`. */
    int64_t length;
    struct Datum *slots;
    struct Datum *base;
    struct Datum *item;
    int64_t index;
} Datum;

/* What the steps of one user's node cost in one pass. */
typedef struct Cost {
    Origin origin;
    double seconds;
    int64_t bytes; /* written in one run */
} Cost;

typedef VECTOR(Cost *) Costs;

struct Call;

/* Is told of each call that a loop or a branch makes. */
typedef struct CallWatcher {
    void (*watch)(void *argument, const struct Call *call);
    void *argument;
} CallWatcher;

enum { SIZE_CLASSES = 4 * 64 };

typedef struct Runtime {
    Arena *arena;
    Device *device;
    PlanStyle style;
    int piece_nodes; /* a longer stage is planned in pieces */
    bool is_profiling;
    struct Holds *holds; /* NULL unless stopped values are being recorded or held */
    CallWatcher watcher;
    Costs costs;
    Table costs_by_name[2]; /* for each pass */
    char *scratch;          /* aligned to a cache line */
    int64_t scratch_bytes;
    int64_t held_bytes; /* the scratch and every datum */
    uint64_t last_stamp;
    struct Block *blocks;
    struct Block *scratch_block;
    Datum *free_data[SIZE_CLASSES];
} Runtime;

Runtime *runtime_new(Arena *arena, Device *device, PlanStyle style);

/* Makes `scratch` at least this large. It may move. */
void runtime_reserve(Runtime *runtime, int64_t bytes);
void runtime_release_scratch(Runtime *runtime);

/* What `held_bytes` would be with that much scratch, and with a new datum like each of the views. */
int64_t runtime_bytes_with(const Runtime *runtime, int64_t scratch_bytes, const View *views, int count);

Cost *runtime_cost(Runtime *runtime, const Origin *origin);

/* Each of these has one holder: the caller. A new datum's contents are arbitrary. */
Datum *datum_new(Runtime *runtime, DType type, const Shape *shape);
Datum *datum_borrowing(Runtime *runtime, const Tensor *tensor);

/* The elements in a list's `slots`. One that was never set is NULL, and so is all past the list's length. */
static inline Datum **slot_items(const Datum *slots) {
    return slots->tensor.data;
}

/* Both take NULL. */
Datum *datum_hold(Datum *datum);
void datum_release(Runtime *runtime, Datum *datum);

#endif
