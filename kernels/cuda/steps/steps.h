/* Plans each kind of step as commands. A step may be planned as other steps, on temporaries. */
#ifndef GTAPE_KERNELS_CUDA_STEPS_STEPS_H
#define GTAPE_KERNELS_CUDA_STEPS_STEPS_H

#include "kernels/cuda/command.h"

/* Gives the device a `Kernel` for each kind of step that it can plan. */
void set_gpu_kernels(Device *device);

/* Adds the commands of a step. The workspace that they claim is free again afterwards. */
void add_step_commands(GpuCommands *c, const Step *step);

/* Adds a map that copies `from` to `to`, and converts it if their types differ. */
void add_strided_copy(GpuCommands *c, View to, View from);

/* Adds the transposition of a dense, row-major matrix `from`. */
void add_transposition(GpuCommands *c, GpuOperand to, GpuOperand from, int64_t rows, int64_t columns);

/* Returns the same view of a temporary that holds its whole buffer in float32. */
View widened_copy(GpuCommands *c, View narrow);

/* Returns a dense view as it is, or a temporary like it if it is not aligned as NVIDIA's libraries ask. */
View aligned_place(GpuCommands *c, View view);
View aligned_copy(GpuCommands *c, View view);

/* These leave a step with dense operands to the CPU: always, or in a run in which one of the statuses is not 0. */
void run_on_host(GpuCommands *c, const Step *step);
void redo_on_host_if_failed(GpuCommands *c, const Step *step, View statuses);

void cuda_map(GpuCommands *c, const Step *step);
void cuda_matmul(GpuCommands *c, const Step *step);
void cuda_convolution(GpuCommands *c, const Step *step);
void cuda_pooling(GpuCommands *c, const Step *step);
void cuda_gather(GpuCommands *c, const Step *step);
void cuda_scatter(GpuCommands *c, const Step *step);
void cuda_patch(GpuCommands *c, const Step *step);
void cuda_scan(GpuCommands *c, const Step *step);
void cuda_sort(GpuCommands *c, const Step *step);
void cuda_factorization(GpuCommands *c, const Step *step);
void cuda_fourier(GpuCommands *c, const Step *step);
void cuda_random(GpuCommands *c, const Step *step);
void cuda_attention(GpuCommands *c, const Step *step);

#endif
