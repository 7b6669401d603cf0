/* Some calls of NVIDIA's libraries have never run on a card. So before a plan relies on one, it is tried on small data
 * of the same layout, and held against gtape's own kernel on the CPU. */
#ifndef GTAPE_KERNELS_CUDA_TRIAL_H
#define GTAPE_KERNELS_CUDA_TRIAL_H

#include "kernels/cuda/command.h"
#include "step/lowering.h"

typedef struct LibraryTrial {
    const char *call;   /* A warning names it so. */
    const char *layout; /* This tells apart all trials that differ. Each is made once. */
    const void *recipe; /* The functions below get this. */
    /* Returns the small step, whose inputs come from `trial_data`. */
    Step *(*make_step)(Lowering *l, const void *recipe);
    void (*add_commands)(GpuCommands *c, const Step *step, const void *recipe);
    /* Brings results that are free in sign or phase to one form. This may be NULL. */
    void (*normalize)(const Step *step, Tensor *results);
    bool uses_tf32;
} LibraryTrial;

/* Returns whether the call agrees with gtape's own kernel. If it does not, or fails, the first answer comes with a
 * warning. */
bool passes_trial(Gpu *gpu, const LibraryTrial *trial);

/* Returns a constant of arbitrary numbers between -1 and 1, which the caller may change. */
View trial_data(Lowering *l, DType type, Shape shape);

/* Returns a small size that is as divisible as this one, since libraries choose their kernels by that. */
static inline int64_t trial_size(int64_t size, int64_t multiple_of_eight) {
    return size == 1 ? 1 : multiple_of_eight + (size % 8 != 0);
}

/* Starts a library when it is first asked for. `start` returns its state, or NULL if it is not installed. If it fails,
 * there is a warning, and the result is NULL too. */
void *optional_library(Gpu *gpu, OptionalLibrary library, const char *name, void *(*start)(Gpu *gpu));

#endif
