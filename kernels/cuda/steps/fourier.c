/* Plans a Fourier step as a call of cuFFT. That has only two of the step's four real transforms, and the other two are
 * their complex conjugates with other weights. */
#include "step/fourier.h"

#include "kernels/cuda/cufft.h"
#include "kernels/cuda/steps/steps.h"
#include "kernels/cuda/trial.h"

#include <inttypes.h>

/* These are twice the divisors of the frequencies that are their own mirror images, and of the others. */
typedef struct SpectrumWeights {
    int64_t edge_halves;
    int64_t middle_halves;
    bool conjugates;
} SpectrumWeights;

static void add_weighing(GpuCommands *c, const Step *step, View to, View from, SpectrumWeights weights) {
    const bool is_for_reals = !type_in(view_type(*step->outputs), COMPLEXES);
    const char *function =
        formatted(c->arena, "weigh_spectrum<%s, %s>", truth_text(weights.conjugates), truth_text(is_for_reals));
    ADD_CALL(c, "matrices.cuh", function, blocks_for(view_count(to)), operand_of(to), operand_of(from),
             number_operand(view_count(to)), number_operand(to.shape->dims[1]), number_operand(fourier_length(step)),
             number_operand(weights.edge_halves), number_operand(weights.middle_halves));
}

static void add_transform(GpuCommands *c, const Step *step, const void *unused) {
    const View x = *step->inputs;
    const View y = aligned_place(c, *step->outputs);
    const int64_t length = fourier_length(step);
    const bool is_from_reals = !type_in(view_type(x), COMPLEXES);
    const CufftTransform transform = {view_type(x), view_type(y), x.shape->dims[0], length, step->is_inverse};
    if (!type_in(view_type(y), COMPLEXES)) {
        const View spectrum = temporary(c, view_type(x), x.shape);
        add_weighing(c, step, spectrum, x,
                     step->is_inverse ? (SpectrumWeights){2 * length, 2 * length} : (SpectrumWeights){2, 4, true});
        add_cufft_call(c, transform, operand_of(y), operand_of(spectrum));
    } else {
        add_cufft_call(c, transform, operand_of(y), operand_of(aligned_copy(c, x)));
        if (step->is_inverse) {
            add_weighing(c, step, y, y,
                         (SpectrumWeights){2 * length, is_from_reals ? length : 2 * length, is_from_reals});
        }
    }
    add_copy(c, *step->outputs, &y);
}

static Step *few_lines(Lowering *l, const void *recipe) {
    enum { LINES = 3 };
    const Step *step = recipe;
    const View x = trial_data(l, view_type(*step->inputs), SHAPE(LINES, step->inputs->shape->dims[1], 1));
    lower_step(l, *step, &x, 1, view_type(*step->outputs), SHAPE(LINES, step->outputs->shape->dims[1], 1));
    return *l->steps.items;
}

void cuda_fourier(GpuCommands *c, const Step *step) {
    const char *layout = formatted(c->arena, "fourier %d %d %d %" PRId64, view_type(*step->inputs),
                                   view_type(*step->outputs), step->is_inverse, fourier_length(step));
    if (gpu_has_cufft(c->gpu) &&
        passes_trial(c->gpu, &(LibraryTrial){"cuFFT's transform", layout, step, few_lines, add_transform})) {
        add_transform(c, step, NULL);
    } else {
        c->launch->lacks = "cuFFT";
        run_on_host(c, step);
    }
}
