/* A fused map, assembled for running a tile at a time: each instruction, or each compiled stretch of them, is one
 * vector loop, over registers that stay in the cache. */
#ifndef GTAPE_KERNELS_CPU_MAP_MAP_H
#define GTAPE_KERNELS_CPU_MAP_MAP_H

#include "kernels/cpu/map/jit.h"
#include "kernels/cpu/map/tiling.h"

typedef enum {
    ACTION_COMPUTE,
    ACTION_COMPILED,
    ACTION_GATHER,  /* copies an operand's tile into a register */
    ACTION_REFRESH, /* the same, unless the register still holds it */
    ACTION_SCATTER, /* copies a value to an output's tile */
    ACTION_REDUCE,
} ActionKind;

/* Where a compiled loop finds one of its ports. */
typedef struct Binding {
    int slot;
    int64_t row_step; /* in bytes, for an operand; a register's rows follow each other */
} Binding;

typedef struct Compiled {
    CompiledLoop loop;
    int size;     /* of an element */
    bool is_flat; /* a whole tile can be taken as one row */
    int binding_count;
    Binding *bindings;
} Compiled;

/* A value lies in a slot. The first slots are the operands' current tiles, and the rest are registers. */
typedef struct Action {
    ActionKind kind;
    int target;
    int sources[MAX_OPERANDS];
    union {
        Loop loop;
        const Compiled *compiled;
    };
} Action;

typedef struct Operand {
    int size;   /* of an element; for a reduced output, of an accumulator */
    int copies; /* of its accumulators: one, or one for each part */
    const Reducer *reducer;
    int64_t accumulators; /* in the workspace */
} Operand;

/* A large operand, whose next tile is fetched a piece with each computation. */
typedef struct Stream {
    int operand;
    int piece_bytes;
} Stream;

/* What a refreshed register holds. */
typedef struct Held {
    const char *source;
    int64_t rows;
    int64_t columns;
} Held;

typedef struct MapPlan {
    Tiling tiling;
    VECTOR(Action) actions;
    VECTOR(Stream) streams;
    Operand *operands;
    int operand_count;
    int register_count;
    int most_bindings;
    int64_t register_bytes;
    int64_t part_bytes;  /* each part's registers and frame, at the start of the workspace */
    int64_t total_count; /* accumulators, over all outputs */
} MapPlan;

/* What a part needs after its registers. */
int64_t map_frame_bytes(const MapPlan *plan);

void run_map(const Launch *launch, char *workspace);

#endif
