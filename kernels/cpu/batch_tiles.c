/* Runs a `BatchTiles` step. Each thread takes one tile of the batch at a time through all the inner steps, so that the
 * values between them stay in its cache. The inner kernels are therefore prepared for one thread. */
#include "kernels/cpu/kernels.h"

/* One thread's copy of the inner steps. It points their buffers at the batch tile that it is working on. */
typedef struct ThreadSteps {
    Buffer *buffers;
    Launch *launches;
    double *seconds; /* for each step */
} ThreadSteps;

typedef struct BatchTilesPlan {
    ThreadSteps *threads;
    int64_t thread_bytes; /* for each thread: its scratch buffers, then its kernels' workspace */
} BatchTilesPlan;

static void run_batch_tile(const void *job, int64_t tile, int thread) {
    const Run *run = job;
    const BatchTiles *tiles = run->launch->step->tiles;
    const BatchTilesPlan *plan = run->launch->state;
    const ThreadSteps *own = &plan->threads[thread];
    char *scratch = run->workspace + thread * plan->thread_bytes;
    for (int id = 0; id < tiles->buffer_count; id++) {
        Buffer *buffer = &own->buffers[id];
        const Buffer *outer = tiles->outers[id];
        buffer->data = !outer ? scratch + tiles->offsets[id]
                              : (char *)outer->data + (buffer->count < outer->count ? tile * buffer_bytes(buffer) : 0);
    }
    for (int at = 0; at < tiles->step_count; at++) {
        const double start = tiles->seconds ? system_seconds() : 0;
        own->launches[at].run(&own->launches[at], scratch + tiles->scratch_bytes);
        if (tiles->seconds) {
            own->seconds[at] += system_seconds() - start;
        }
    }
}

static void run_batch_tiles(const Launch *launch, char *workspace) {
    const BatchTiles *tiles = launch->step->tiles;
    const BatchTilesPlan *plan = launch->state;
    const Cpu *cpu = cpu_of(launch);
    pool_run(cpu->pool, tiles->count, run_batch_tile, &(Run){launch, workspace});
    for (int at = 0; tiles->seconds && at < tiles->step_count; at++) {
        tiles->seconds[at] = 0;
        for (const ThreadSteps *own = plan->threads; own < plan->threads + cpu->threads; own++) {
            tiles->seconds[at] += own->seconds[at] / cpu->threads;
            own->seconds[at] = 0;
        }
    }
}

static View *views_in(Arena *arena, const ThreadSteps *own, const View *views, int count) {
    View *copies = CLONE_ARRAY(arena, View, views, count);
    for (int i = 0; i < count; i++) {
        copies[i].buffer = &own->buffers[views[i].buffer->id];
    }
    return copies;
}

static ThreadSteps copy_steps(Arena *arena, const BatchTiles *tiles, const Launch *launches) {
    const ThreadSteps own = {NEW_ARRAY(arena, Buffer, tiles->buffer_count),
                             CLONE_ARRAY(arena, Launch, launches, tiles->step_count),
                             NEW_ARRAY(arena, double, tiles->step_count)};
    for (int id = 0; id < tiles->buffer_count; id++) {
        own.buffers[id] = *tiles->buffers[id];
    }
    for (int at = 0; at < tiles->step_count; at++) {
        Step *step = CLONE(arena, Step, tiles->steps[at]);
        step->inputs = views_in(arena, &own, step->inputs, step->input_count);
        step->outputs = views_in(arena, &own, step->outputs, step->output_count);
        own.launches[at].step = step;
    }
    return own;
}

void prepare_batch_tiles(Arena *arena, Launch *launch) {
    const BatchTiles *tiles = launch->step->tiles;
    Cpu *cpu = cpu_of(launch);
    Launch *launches = NEW_ARRAY(arena, Launch, tiles->step_count);
    int64_t workspace_bytes = 0;
    for (int at = 0; at < tiles->step_count; at++) {
        set_origin(arena, tiles->steps[at]->origin);
        launches[at] = device_prepare(&cpu->alone->device, arena, tiles->steps[at]);
        workspace_bytes = max_i64(workspace_bytes, launches[at].workspace_bytes);
    }
    BatchTilesPlan *plan = NEW(arena, BatchTilesPlan);
    *plan = (BatchTilesPlan){NEW_ARRAY(arena, ThreadSteps, cpu->threads),
                             tiles->scratch_bytes + round_up(workspace_bytes, CACHE_LINE)};
    for (int thread = 0; thread < cpu->threads; thread++) {
        plan->threads[thread] = copy_steps(arena, tiles, launches);
    }
    launch->workspace_bytes = cpu->threads * plan->thread_bytes;
    launch->state = plan;
    launch->run = run_batch_tiles;
}
