/* What the plans on one device share: the arena of scratch memory, the tensors between them, and the profile. */
#ifndef GTAPE_RUNTIME_RUNTIME_H
#define GTAPE_RUNTIME_RUNTIME_H

#include "base/hash_map.h"
#include "passes/passes.h"

typedef enum {
    PLAN_TUNED,
    PLAN_PLAIN, /* one step for each op, with nothing merged, simplified or fused; tests compare the two */
} PlanStyle;

/* Whose memory a tensor is in. With the CPU as the device, all are the host's. */
typedef enum { ON_HOST, ON_REMOTE, SIDES } Side;

/* A counted tensor. When the last holder lets go, its memory waits for the next tensor of about that size. */
typedef struct Datum {
    Tensor tensor;
    uint64_t stamp; /* that no earlier datum had */
    int holders;
    int size_class;
    Side side;
    struct Datum *twin;  /* a copy on the other side, once one was needed */
    struct Datum *whole; /* NULL, or what its memory is part of */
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
    int64_t bytes;   /* written in one run */
    bool falls_back; /* a remote device left some of it to the CPU */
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
    Side home; /* where plans compute */
    PlanStyle style;
    int piece_nodes; /* a longer stage is planned in pieces */
    Eagerness eagerness;
    bool is_profiling;
    struct Holds *holds; /* NULL unless stopped values are being recorded or held */
    CallWatcher watcher;
    Costs costs;
    Table costs_by_name[2]; /* for each pass */
    char *scratch;          /* aligned to a cache line */
    int64_t scratch_bytes;
    int64_t held_bytes;   /* at home: the scratch and every datum */
    int64_t away_bytes;   /* on the host, beside a remote device */
    char *pinned;         /* the latest chunk that those come from, and */
    int64_t pinned_bytes; /* how much of it is left */
    int64_t small_bytes;  /* of the small data at home */
    char *slab;           /* the latest block that those come from, and */
    int64_t slab_bytes;   /* how much of it is left */
    uint64_t last_stamp;
    struct Block *blocks;
    struct Block *scratch_block;
    Datum *free_data[SIDES][SIZE_CLASSES];
} Runtime;

Runtime *runtime_new(Arena *arena, Device *device, PlanStyle style);

/* Makes `scratch` at least this large. It may move. */
void runtime_reserve(Runtime *runtime, int64_t bytes);
void runtime_release_scratch(Runtime *runtime);

/* What `held_bytes` would be with that much scratch, and with a new datum like each of the views. */
int64_t runtime_bytes_with(const Runtime *runtime, int64_t scratch_bytes, const View *views, int count);

Cost *runtime_cost(Runtime *runtime, const Origin *origin);

/* Each of these has one holder: the caller. A new datum's contents are arbitrary. */
Datum *datum_new(Runtime *runtime, Side side, DType type, const Shape *shape);
Datum *datum_borrowing(Runtime *runtime, const Tensor *tensor);
Datum *datum_within(Runtime *runtime, Datum *whole, const Tensor *part);

/* The datum, or its twin, which lasts as long. A list is its own twin. */
Datum *datum_twin(Runtime *runtime, Datum *datum);

static inline Datum *datum_on(Runtime *runtime, Side side, Datum *datum) {
    return datum->side == side ? datum : datum_twin(runtime, datum);
}

static inline const Tensor *host_tensor(Runtime *runtime, Datum *datum) {
    return &datum_on(runtime, ON_HOST, datum)->tensor;
}

/* Brings many to the host with one wait. */
void runtime_fetch(Runtime *runtime, Datum *const *data, int count);

/* Between tensors at home. From NULL, zeros. */
void runtime_copy(Runtime *runtime, void *to, const void *from, int64_t bytes);

/* The elements in a list's `slots`. One that was never set is NULL, and so is all past the list's length. */
static inline Datum **slot_items(const Datum *slots) {
    return slots->tensor.data;
}

/* Both take NULL. */
Datum *datum_hold(Datum *datum);
void datum_release(Runtime *runtime, Datum *datum);

#endif
