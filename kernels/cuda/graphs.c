/* A graph is found by its segment's words, which have the serial numbers of its commands. So that of a plan which is
 * gone is never launched again. */
#include "kernels/cuda/graphs.h"

enum {
    FEWEST_ENTRIES = 3, /* Fewer are issued as fast as a graph is launched. */
    /* The cache is emptied when it passes either of these. */
    MOST_SEGMENTS = 2048,
    MOST_WORDS = 4 << 20,
};

typedef struct Replay {
    Gpu *gpu;
    CUgraphExec graph; /* This is NULL until the segment has come twice. */
} Replay;

typedef struct GraphCache {
    Arena *arena;
    Gpu *gpu;
    HashMap replays;
    int64_t words;
} GraphCache;

static void release_cache(void *resource) {
    const GraphCache *cache = resource;
    cache->gpu->graphs = NULL;
}

/* The driver lets a launch that is under way finish. */
static void release_graph(void *resource) {
    const Replay *replay = resource;
    RELEASE(replay->gpu, cuCtxSetCurrent, replay->gpu->context);
    RELEASE(replay->gpu, cuGraphExecDestroy, replay->graph);
}

void forget_graphs(Gpu *gpu) {
    arena_free(gpu->graphs ? gpu->graphs->arena : NULL);
}

static size_t key_bytes(const Segment *segment) {
    return segment->words.count * sizeof(uint64_t);
}

static void remember(Gpu *gpu, const Segment *segment) {
    if (gpu->graphs && (gpu->graphs->replays.count == MOST_SEGMENTS || gpu->graphs->words > MOST_WORDS)) {
        forget_graphs(gpu);
    }
    if (!gpu->graphs) {
        Arena *arena = arena_child(gpu->device.arena);
        gpu->graphs = CLONE(arena, GraphCache, (&(GraphCache){arena, gpu}));
        arena_defer(arena, release_cache, gpu->graphs);
    }
    Arena *arena = gpu->graphs->arena;
    hash_map_store(arena, &gpu->graphs->replays, arena_copy(arena, segment->words.items, key_bytes(segment)),
                   key_bytes(segment), CLONE(arena, Replay, &(Replay){gpu}));
    gpu->graphs->words += segment->words.count;
}

static void capture(Gpu *gpu, Segment *segment, Replay *replay) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    DRIVE(gpu, cuStreamBeginCapture_v2, gpu->stream, NV_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    gpu->is_capturing = true;
    segment_issue(gpu, segment);
    gpu->is_capturing = false;
    DRIVE(gpu, cuStreamEndCapture, gpu->stream, &graph);
    const CudaEnum status = gpu->driver.cuGraphInstantiateWithFlags(&executable, graph, 0);
    RELEASE(gpu, cuGraphDestroy, graph);
    gpu_check(gpu, status, "cuGraphInstantiateWithFlags");
    replay->graph = executable;
    arena_defer(gpu->graphs->arena, release_graph, replay);
}

void issue_or_replay(Gpu *gpu, Segment *segment) {
    Replay *replay =
        gpu->graphs ? hash_map_find(&gpu->graphs->replays, segment->words.items, key_bytes(segment)) : NULL;
    if (!replay) {
        segment_issue(gpu, segment);
        if (segment->entries.count >= FEWEST_ENTRIES) {
            remember(gpu, segment);
        }
        return;
    }
    if (!replay->graph) {
        capture(gpu, segment, replay);
    }
    DRIVE(gpu, cuGraphLaunch, replay->graph, gpu->stream);
}
