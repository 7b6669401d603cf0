/* Turns a stage into fused steps. A long stage is processed one chunk of nodes at a time, so that planning needs little
 * more memory than the finished plan. Nothing is merged or fused across two chunks. */
#ifndef GTAPE_RUNTIME_CHUNKS_H
#define GTAPE_RUNTIME_CHUNKS_H

#include "runtime/specialize.h"

/* PLAN_PLAIN fuses nothing. With FUSE_SPARINGLY the steps still have to go through `pipeline_checkpoint`. */
LoweredStage lower_stage(Arena *arena, const StageCall *call, Fusion fusion);

#endif
