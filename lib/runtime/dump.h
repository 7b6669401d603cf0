/* Makes the text for a runtime's `DumpHook`, and passes it on. The hook's function must be set. */
#ifndef GTAPE_RUNTIME_DUMP_H
#define GTAPE_RUNTIME_DUMP_H

#include "runtime/specialize.h"

void dump_graph(const Runtime *runtime, const Graph *graph, const Values *outputs);

/* The steps come after a header that ties the plan's buffers to the values of the printed graph. */
void dump_plan(const StageCall *call, const LoweredStage *lowered, const MemoryLayout *layout, const Launch *launches);

#endif
