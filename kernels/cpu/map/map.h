/* The plan for running a fused map a tile at a time. Each instruction, or each JIT block of them, is one vector loop
 * over the tile. Values pass between loops in registers, which here are scratch buffers that stay in the cache. */
#ifndef GTAPE_KERNELS_CPU_MAP_MAP_H
#define GTAPE_KERNELS_CPU_MAP_MAP_H

#include "kernels/cpu/map/jit.h"
#include "kernels/cpu/map/tiling.h"

typedef enum {
    ACTION_COMPUTE,  /* runs one instruction's vector loop */
    ACTION_COMPILED, /* runs a JIT block */
    ACTION_GATHER,   /* copies an operand's tile into a register */
    ACTION_REFRESH,  /* like a gather, but skipped if the register still holds that tile */
    ACTION_SCATTER,  /* copies a value to an output's tile */
    ACTION_REDUCE,   /* adds a value into an output's accumulators */
} ActionKind;

/* Where a JIT loop finds one of its ports. */
typedef struct PortBinding {
    int slot;
    int64_t row_step; /* in bytes, for an operand; the rows of a register are contiguous */
} PortBinding;

typedef struct JitLoop {
    CompiledLoop loop;
    int size;     /* of an element */
    bool is_flat; /* whether a whole tile can be treated as one row */
    int binding_count;
    PortBinding *bindings;
} JitLoop;

/* Every value lies in a slot. The first slots are the operands' current tiles, and the rest are registers. */
typedef struct MapAction {
    ActionKind kind;
    int target;
    int sources[MAX_OPERANDS];
    union {
        VectorLoop loop;
        const JitLoop *compiled;
    };
} MapAction;

typedef struct MapOperand {
    int size;   /* of an element; for a reduced output, of an accumulator */
    int copies; /* of its accumulators: one, or one for each part */
    const Reducer *reducer;
    int64_t accumulators; /* their offset in the workspace */
} MapOperand;

/* A large operand whose next tile is prefetched, one piece with each computation. */
typedef struct PrefetchStream {
    int operand;
    int piece_bytes;
} PrefetchStream;

/* The tile that an ACTION_REFRESH last copied into its register. */
typedef struct HeldTile {
    const char *source;
    int64_t rows;
    int64_t columns;
} HeldTile;

typedef struct MapPlan {
    MapTiling tiling;
    VECTOR(MapAction) actions;
    VECTOR(PrefetchStream) streams;
    MapOperand *operands;
    int operand_count;
    int register_count;
    int most_bindings;
    int64_t register_bytes;
    int64_t part_bytes;  /* each part's registers and frame, at the start of the workspace */
    int64_t total_count; /* the number of accumulators in all outputs */
} MapPlan;

/* Returns the bytes that a part needs for the interpreter's state, which follows its registers. */
int64_t map_frame_bytes(const MapPlan *plan);

void run_map(const Launch *launch, char *workspace);

#endif
