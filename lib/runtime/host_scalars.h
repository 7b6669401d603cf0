/* The host needs a loop's counters to steer it, and waiting for them would leave a remote device idle on every
 * iteration. So the host repeats the plan's steps on a few integers, which are exact, and gives those outputs their
 * twins. */
#ifndef GTAPE_RUNTIME_HOST_SCALARS_H
#define GTAPE_RUNTIME_HOST_SCALARS_H

#include "runtime/specialize.h"

typedef struct HostScalars HostScalars;

/* NULL if no output can be had so. The constants must still be on the host. It lives in the arena of the steps. */
HostScalars *host_scalars_new(Runtime *runtime, const Stage *stage, const LoweredStage *lowered);

/* Does nothing if an input that it needs is not on the host yet. */
void host_scalars_run(const HostScalars *scalars, RuntimeTensor *const *inputs, RuntimeTensor *const *outputs);

#endif
