/* Computes a remote plan's small integer outputs on the host as well. The host needs a loop's counters to control the
 * loop, and waiting for them would leave the device idle in every iteration. Integer arithmetic is exact, so the host
 * repeats those steps itself, and attaches the results to the outputs as their peer copies. */
#ifndef GTAPE_RUNTIME_HOST_SCALARS_H
#define GTAPE_RUNTIME_HOST_SCALARS_H

#include "runtime/specialize.h"

typedef struct HostScalars HostScalars;

/* Returns NULL if the host can compute none of the outputs. The constants must still be on the host. The result lives
 * in the arena of the steps. */
HostScalars *host_scalars_new(Runtime *runtime, const Stage *stage, const LoweredStage *lowered);

/* Does nothing if an input that it needs is not on the host yet. */
void host_scalars_run(const HostScalars *scalars, RuntimeTensor *const *inputs, RuntimeTensor *const *outputs);

#endif
