/* Access to OpenBLAS. It is opened at first use, since that takes milliseconds, and runs only on the calling thread. */
#ifndef GTAPE_KERNELS_CPU_BLAS_H
#define GTAPE_KERNELS_CPU_BLAS_H

#include "kernels/cpu/kernels.h"

typedef struct Blas Blas;

/* A pointer to a Fortran routine, which must be cast to its real type. */
typedef void (*FortranRoutine)(void);

/* Finds a BLAS or LAPACK routine by its name without the type's letter, such as "getrf". It fails if that is
 * missing. */
FortranRoutine blas_routine(Cpu *cpu, DType type, const char *name);

/* Returns how many threads may call the library at once, from 1 to `wanted`. It fails if there is memory for none. */
int blas_admit_callers(Cpu *cpu, int wanted);

/* Sets the calling thread's OpenMP thread count, which is all that the OpenMP build obeys. It returns the earlier
 * count, which the caller must restore because a program that uses libgtape may rely on it. */
int blas_swap_threads(const Blas *blas, int threads);

/* Returns whether a matmul of this size should go to OpenBLAS. If it should, `cpu->blas` is now open. */
bool blas_is_faster(Cpu *cpu, DType type, int64_t rows, int64_t columns, int64_t depth);

/* Computes c = a b, or c += a b if `adds`. It returns false, and does nothing, for operands that OpenBLAS cannot
 * take. */
bool blas_multiply(const Blas *blas, DType type, int64_t rows, int64_t columns, int64_t depth, const Tile *a,
                   const Tile *b, const Tile *c, bool adds);

#endif
