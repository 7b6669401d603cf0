/* The CPU as a device. */
#ifndef GTAPE_KERNELS_CPU_CPU_H
#define GTAPE_KERNELS_CPU_CPU_H

#include "step/device.h"

typedef enum { ISA_BASELINE, ISA_AVX2, ISA_AVX512 } Isa;

/* The widest instruction set that this processor has. It has all the narrower ones too. */
Isa cpu_widest_isa(void);

/* The tuned kernels, on as many threads as the arena's context allows. */
Device *cpu_device(Arena *arena, Isa isa);

/* Kernels that do the obvious thing on one thread. They fold constants, and tests hold the tuned ones against them. */
Device *cpu_plain_device(Arena *arena);

/* Sets the variables that OpenBLAS reads when it is opened. A program calls this before it starts any thread. */
void cpu_prepare_environment(void);

#endif
