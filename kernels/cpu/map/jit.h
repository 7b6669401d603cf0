/* Compiles a stretch of a map's instructions into one loop of machine code, whose values stay in the processor's
 * registers. It gives the same bits as the loops that the instructions have each. */
#ifndef GTAPE_KERNELS_CPU_MAP_JIT_H
#define GTAPE_KERNELS_CPU_MAP_JIT_H

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/map/x86.h"

/* A value that a stretch reads from memory, or one of its own that it writes there. */
typedef struct Port {
    int value;
    int operand;       /* of the map, if that is where the loop reads or writes it */
    bool is_broadcast; /* one element serves a whole row */
} Port;

/* Its floats are of one type. Its booleans are masks, and never pass a port. */
typedef struct JitBlock {
    const Map *map;
    int first, end; /* the loads among these are ports */
    DType type;
    VECTOR(Port) ports;
} JitBlock;

/* Where a port's first row lies, and the bytes from row to row. */
typedef struct Cursor {
    char *at;
    int64_t row_step;
} Cursor;

/* Takes a cursor for each port, and changes them. There is at least one row. */
typedef void (*CompiledLoop)(Cursor *cursors, int64_t rows, int64_t row_bytes, uint32_t last_lanes);

static inline void compiled_loop_run(CompiledLoop loop, Cursor *cursors, int64_t rows, int64_t columns, int size) {
    const int64_t row_bytes = columns * size;
    loop(cursors, rows, row_bytes, (1U << (row_bytes % WIDTH_AVX512 >> __builtin_ctz(size))) - 1);
}

static inline bool jit_block_computes(const JitBlock *s, int value) {
    return value >= s->first && s->map->code[value].scalar != SCALAR_LOAD;
}

bool can_compile(const Map *map, int instruction, DType type);

/* NULL on a processor without AVX2, and where the system forbids new code. */
CompiledLoop compile_jit_block(Arena *scratch, Cpu *cpu, const JitBlock *stretch);

#endif
