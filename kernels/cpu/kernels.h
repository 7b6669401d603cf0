/* What the CPU's kernels share. */
#ifndef GTAPE_KERNELS_CPU_KERNELS_H
#define GTAPE_KERNELS_CPU_KERNELS_H

#include "base/hash_map.h"
#include "base/pool.h"
#include "base/system.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/vector.h"

typedef struct Cpu {
    Device device;
    Isa isa;
    const MapLoops *loops;
    const RealKernels *floats;
    const RealKernels *doubles;
    Pool *pool;
    int threads;
    int callers;         /* the threads that may be in its kernels at once */
    struct Cpu *alone;   /* the same on one thread, for work that is one task's own */
    int64_t cache_bytes; /* of one core's second-level cache */
    struct Blas *blas;   /* NULL until a step wants it */
    bool compiles;       /* maps, into machine code */
    HashMap compiled;    /* that code, by its bytes */
} Cpu;

static inline Cpu *cpu_of(const Launch *launch) {
    return (Cpu *)launch->device;
}

static inline const RealKernels *real_kernels(const Cpu *cpu, DType type) {
    return type == TYPE_FLOAT32 ? cpu->floats : cpu->doubles;
}

/* How many threads are worth waking for `work`, counted in simple operations on one element. */
static inline int threads_for(const Cpu *cpu, double work) {
    const double worth_a_thread = 1 << 16;
    return work >= worth_a_thread * cpu->threads ? cpu->threads : (int)max_i64((int64_t)(work / worth_a_thread), 1);
}

/* Sets `bytes` of a launch's workspace aside, and returns their offset. */
static inline int64_t claim_workspace(int64_t *used, int64_t bytes) {
    *used += round_up(bytes, CACHE_LINE);
    return *used - round_up(bytes, CACHE_LINE);
}

/* A launch with the workspace of one run: the job that most kernels hand to the pool. */
typedef struct Run {
    const Launch *launch;
    char *workspace;
} Run;

void prepare_map(Arena *arena, Launch *launch);
void prepare_matmul(Arena *arena, Launch *launch);
void prepare_convolution(Arena *arena, Launch *launch);
void prepare_depthwise(Arena *arena, Launch *launch);
void prepare_pooling(Arena *arena, Launch *launch);
void prepare_gather(Arena *arena, Launch *launch);
void prepare_scatter(Arena *arena, Launch *launch);
void prepare_scan(Arena *arena, Launch *launch);
void prepare_sort(Arena *arena, Launch *launch);
void prepare_factorization(Arena *arena, Launch *launch);
void prepare_fourier(Arena *arena, Launch *launch);
void prepare_random(Arena *arena, Launch *launch);
void prepare_batch_tiles(Arena *arena, Launch *launch);

/* False for a convolution that is not a gradient by an image of few channels. */
bool try_spreading(Arena *arena, Launch *launch);

void prepare_plain_map(Arena *arena, Launch *launch);
void prepare_plain_matmul(Arena *arena, Launch *launch);
void prepare_plain_convolution(Arena *arena, Launch *launch);
void prepare_plain_pooling(Arena *arena, Launch *launch);

/* The loop that runs a map's instruction. Fails if there is none for its type. */
Loop loop_for(const Cpu *cpu, const Map *map, int instruction);

#endif
