/* From a stage to fused steps. A long stage is taken a piece at a time, so that planning needs little more memory than
 * the plan. Nothing is merged or fused across two pieces. */
#ifndef GTAPE_RUNTIME_CHUNKS_H
#define GTAPE_RUNTIME_CHUNKS_H

#include "runtime/specialize.h"

/* The plain style fuses nothing. FUSE_SPARINGLY leaves grouping to the caller, since recomputation comes first. */
LoweredStage lower_stage(Arena *arena, const StageCall *call, Fusion fusion);

#endif
