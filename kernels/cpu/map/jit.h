/* The JIT compiler for maps. It turns a JIT block, which is a run of consecutive instructions, into one loop of x86
 * machine code whose values stay in registers. That gives the same bits as running each instruction's own loop. */
#ifndef GTAPE_KERNELS_CPU_MAP_JIT_H
#define GTAPE_KERNELS_CPU_MAP_JIT_H

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/map/x86.h"

/* A port is a value that a JIT block reads from memory or writes to memory. */
typedef struct JitPort {
    int value;
    int operand;       /* the map's operand, if the loop accesses that directly */
    bool is_broadcast; /* one element serves a whole row */
} JitPort;

/* A JIT block computes in one type of float. Its booleans and bfloat16s exist only in registers, and cannot be ports.
 */
typedef struct JitBlock {
    const Map *map;
    int first, end; /* its range of instructions, among which the loads become ports */
    DType type;
    VECTOR(JitPort) ports;
} JitBlock;

/* The address of a port's first row, and the bytes from one row to the next. */
typedef struct PortCursor {
    char *at;
    int64_t row_step;
} PortCursor;

/* A JIT loop takes a cursor for each port, and may change them. There must be at least one row. `last_lanes` is the
 * AVX-512 mask for the remainder of a row. */
typedef void (*CompiledLoop)(PortCursor *cursors, int64_t rows, int64_t row_bytes, uint32_t last_lanes);

static inline void compiled_loop_run(CompiledLoop loop, PortCursor *cursors, int64_t rows, int64_t columns, int size) {
    const int64_t row_bytes = columns * size;
    loop(cursors, rows, row_bytes, (1U << (row_bytes % WIDTH_AVX512 >> __builtin_ctz(size))) - 1);
}

static inline bool jit_block_computes(const JitBlock *block, int value) {
    return value >= block->first && block->map->code[value].scalar != SCALAR_LOAD;
}

bool can_compile(const Map *map, int instruction, DType type);

/* Returns NULL on a CPU without AVX2, or if the system forbids executable memory. */
CompiledLoop compile_jit_block(Arena *scratch, Cpu *cpu, const JitBlock *block);

#endif
