#include "kernels/cpu/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The products are NULL unless threads can share the library; the packed kernels then do their work. */
struct Blas {
    void *library; /* NULL if there is none */
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_dgemm) *dgemm;
};

void cpu_prepare_environment(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", true);
#if defined(__x86_64__)
    /* OpenBLAS takes an Intel processor that is newer than itself for a Prescott. */
    if (__builtin_cpu_is("intel") && cpu_widest_isa() != ISA_BASELINE) {
        setenv("OPENBLAS_CORETYPE", cpu_widest_isa() == ISA_AVX512 ? "SkylakeX" : "Haswell", false);
    }
#endif
}

#define SYMBOL(library, name) ((__typeof__(name) *)dlsym(library, #name))

#define LIBRARY "libopenblas.so.0"

static const Blas *open_blas(Cpu *cpu) {
    if (cpu->blas) {
        return cpu->blas;
    }
    Blas *blas = NEW(cpu->device.arena, Blas);
    blas->library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    /* The serial build gives wrong results when two threads call it. */
    if (blas->library && SYMBOL(blas->library, openblas_get_parallel)() == OPENBLAS_THREAD) {
        SYMBOL(blas->library, openblas_set_num_threads)(1);
        blas->sgemm = SYMBOL(blas->library, cblas_sgemm);
        blas->dgemm = SYMBOL(blas->library, cblas_dgemm);
    }
    cpu->blas = blas;
    return blas;
}

bool blas_is_reentrant(Cpu *cpu) {
    return open_blas(cpu)->sgemm != NULL;
}

Routine blas_routine(Cpu *cpu, DType type, const char *name) {
    static const char letters[] = {
        [TYPE_FLOAT32] = 's', [TYPE_FLOAT64] = 'd', [TYPE_COMPLEX64] = 'c', [TYPE_COMPLEX128] = 'z'};
    void *library = open_blas(cpu)->library;
    if (!library) {
        fail(cpu->device.arena, "linear algebra needs " LIBRARY ", which cannot be opened; install OpenBLAS");
    }
    char symbol[16];
    snprintf(symbol, sizeof symbol, "%c%s_", letters[type], name);
    const Routine routine = (Routine)dlsym(library, symbol);
    if (!routine) {
        fail(cpu->device.arena, LIBRARY " has no %s; install a build of OpenBLAS that includes LAPACK", symbol);
    }
    return routine;
}

bool blas_is_faster(Cpu *cpu, DType type, int64_t rows, int64_t columns, int64_t depth) {
    /* The side from which its hand-written kernels repay their packing. */
    const int64_t side = cpu->isa == ISA_BASELINE ? 48 : 2048;
    return least(least(rows, columns), depth) >= side && blas_is_reentrant(cpu);
}

static CBLAS_TRANSPOSE turn_of(const Tile *matrix) {
    return matrix->column_stride == 1 ? CblasNoTrans : CblasTrans;
}

static int64_t leading_stride(const Tile *matrix) {
    return most(matrix->row_stride, matrix->column_stride);
}

bool blas_multiply(const Blas *blas, DType type, int64_t rows, int64_t columns, int64_t depth, const Tile *a,
                   const Tile *b, const Tile *c, bool adds) {
    const bool is_aligned = ((uintptr_t)a->data | (uintptr_t)b->data) % type_size(type) == 0;
    if (!is_aligned || (rows | columns | depth | leading_stride(a) | leading_stride(b) | c->row_stride) > INT_MAX) {
        return false;
    }
    if (type == TYPE_FLOAT32) {
        blas->sgemm(CblasRowMajor, turn_of(a), turn_of(b), (int)rows, (int)columns, (int)depth, 1, (float *)a->data,
                    (int)leading_stride(a), (float *)b->data, (int)leading_stride(b), adds, (float *)c->data,
                    (int)c->row_stride);
    } else {
        blas->dgemm(CblasRowMajor, turn_of(a), turn_of(b), (int)rows, (int)columns, (int)depth, 1, (double *)a->data,
                    (int)leading_stride(a), (double *)b->data, (int)leading_stride(b), adds, (double *)c->data,
                    (int)c->row_stride);
    }
    return true;
}
