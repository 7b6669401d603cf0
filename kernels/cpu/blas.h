/* OpenBLAS, opened at its first use because that takes milliseconds, and held to the calling thread. */
#ifndef GTAPE_KERNELS_CPU_BLAS_H
#define GTAPE_KERNELS_CPU_BLAS_H

#include "kernels/cpu/kernels.h"

typedef struct Blas Blas;

/* A Fortran routine, to be cast to its own type. */
typedef void (*Routine)(void);

/* The routine of BLAS or LAPACK for a type, by its name without the type's letter. Fails if it is missing. */
Routine blas_routine(Cpu *cpu, DType type, const char *name);

/* How many threads may call the library at once, from 1 to `wanted`. Fails if there is no memory for even one. */
int blas_admit_callers(Cpu *cpu, int wanted);

/* The OpenMP build obeys only the calling thread's own setting, which a program around libgtape may rely on too. This
 * sets it, and returns the earlier one to put back. */
int blas_swap_threads(const Blas *blas, int threads);

/* Whether a product of this size should go to OpenBLAS. If so, `cpu->blas` is open. */
bool blas_is_faster(Cpu *cpu, DType type, int64_t rows, int64_t columns, int64_t depth);

/* Returns false, having done nothing, for operands that OpenBLAS cannot take. */
bool blas_multiply(const Blas *blas, DType type, int64_t rows, int64_t columns, int64_t depth, const Tile *a,
                   const Tile *b, const Tile *c, bool adds);

#endif
