/* The CPU as a device. */
#ifndef GTAPE_KERNELS_CPU_CPU_H
#define GTAPE_KERNELS_CPU_CPU_H

#include "step/device.h"

typedef enum { ISA_BASELINE, ISA_AVX2, ISA_AVX512 } Isa;

/* Returns the widest instruction set that this CPU has. It has all the narrower ones too. */
Isa cpu_widest_isa(void);

/* Returns a device with the optimized kernels, on as many threads as the arena's context allows. */
Device *cpu_device(Arena *arena, Isa isa);

/* Returns a device with naive single-threaded kernels. It folds constants, and is the tests' reference. */
Device *cpu_plain_device(Arena *arena);

/* Sets the environment variables that OpenBLAS reads on loading. A program must call this before it starts threads. */
void cpu_prepare_environment(void);

#endif
