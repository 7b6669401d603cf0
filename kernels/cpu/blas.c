#include "kernels/cpu/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

/* All NULL if there is no usable library; the packed kernels then do its work. */
struct Blas {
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

static const Blas *open_blas(Arena *arena) {
    Blas *blas = NEW(arena, Blas);
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    /* The serial build gives wrong results when two threads call it. */
    if (library && SYMBOL(library, openblas_get_parallel)() == OPENBLAS_THREAD) {
        SYMBOL(library, openblas_set_num_threads)(1);
        *blas = (Blas){SYMBOL(library, cblas_sgemm), SYMBOL(library, cblas_dgemm)};
    }
    return blas;
}

bool blas_is_faster(Cpu *cpu, DType type, int64_t rows, int64_t columns, int64_t depth) {
    /* The side from which its hand-written kernels repay their packing. */
    const int64_t side = cpu->isa == ISA_BASELINE ? 48 : 2048;
    if (least(least(rows, columns), depth) < side) {
        return false;
    }
    cpu->blas = cpu->blas ? cpu->blas : open_blas(cpu->device.arena);
    return cpu->blas->sgemm != NULL;
}

static CBLAS_TRANSPOSE turn_of(const Tile *matrix) {
    return matrix->column_stride == 1 ? CblasNoTrans : CblasTrans;
}

static int64_t leading_stride(const Tile *matrix) {
    return most(matrix->row_stride, matrix->column_stride);
}

bool blas_multiply(const Blas *blas, DType type, int64_t rows, int64_t columns, int64_t depth, const Tile *a,
                   const Tile *b, const Tile *c) {
    const bool is_aligned = ((uintptr_t)a->data | (uintptr_t)b->data) % type_size(type) == 0;
    if (!is_aligned || (rows | columns | depth | leading_stride(a) | leading_stride(b) | c->row_stride) > INT_MAX) {
        return false;
    }
    if (type == TYPE_FLOAT32) {
        blas->sgemm(CblasRowMajor, turn_of(a), turn_of(b), (int)rows, (int)columns, (int)depth, 1, (float *)a->data,
                    (int)leading_stride(a), (float *)b->data, (int)leading_stride(b), 0, (float *)c->data,
                    (int)c->row_stride);
    } else {
        blas->dgemm(CblasRowMajor, turn_of(a), turn_of(b), (int)rows, (int)columns, (int)depth, 1, (double *)a->data,
                    (int)leading_stride(a), (double *)b->data, (int)leading_stride(b), 0, (double *)c->data,
                    (int)c->row_stride);
    }
    return true;
}
