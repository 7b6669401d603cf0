/* Runs a `BatchTiles` step. Each thread takes one tile of the batch at a time through all the inner steps, so that the
 * values between them stay in its cache. The inner kernels are therefore prepared for one thread. */
#include "kernels/cpu/kernels.h"

/* One thread's copy of the inner steps. It points their buffers at the batch tile that it is working on. */
typedef struct Lane {
    Buffer *buffers;
    Launch *launches;
    double *seconds; /* for each step */
} Lane;

typedef struct BatchTilesPlan {
    Lane *lanes;
    int64_t lane_bytes; /* for each thread: its scratch buffers, then its kernels' workspace */
} BatchTilesPlan;

static void run_slice(const void *job, int64_t slice, int thread) {
    const Run *run = job;
    const BatchTiles *slices = run->launch->step->slices;
    const BatchTilesPlan *plan = run->launch->state;
    const Lane *lane = &plan->lanes[thread];
    char *scratch = run->workspace + thread * plan->lane_bytes;
    for (int id = 0; id < slices->buffer_count; id++) {
        Buffer *buffer = &lane->buffers[id];
        const Buffer *outer = slices->outers[id];
        buffer->data = !outer ? scratch + slices->offsets[id]
                              : (char *)outer->data + (buffer->count < outer->count ? slice * buffer_bytes(buffer) : 0);
    }
    for (int at = 0; at < slices->step_count; at++) {
        const double start = slices->seconds ? system_seconds() : 0;
        lane->launches[at].run(&lane->launches[at], scratch + slices->scratch_bytes);
        if (slices->seconds) {
            lane->seconds[at] += system_seconds() - start;
        }
    }
}

static void run_batch_tiles(const Launch *launch, char *workspace) {
    const BatchTiles *slices = launch->step->slices;
    const BatchTilesPlan *plan = launch->state;
    const Cpu *cpu = cpu_of(launch);
    pool_run(cpu->pool, slices->count, run_slice, &(Run){launch, workspace});
    for (int at = 0; slices->seconds && at < slices->step_count; at++) {
        slices->seconds[at] = 0;
        for (const Lane *lane = plan->lanes; lane < plan->lanes + cpu->threads; lane++) {
            slices->seconds[at] += lane->seconds[at] / cpu->threads;
            lane->seconds[at] = 0;
        }
    }
}

static View *views_in(Arena *arena, const Lane *lane, const View *views, int count) {
    View *copies = CLONE_ARRAY(arena, View, views, count);
    for (int i = 0; i < count; i++) {
        copies[i].buffer = &lane->buffers[views[i].buffer->id];
    }
    return copies;
}

static Lane new_lane(Arena *arena, const BatchTiles *slices, const Launch *launches) {
    const Lane lane = {NEW_ARRAY(arena, Buffer, slices->buffer_count),
                       CLONE_ARRAY(arena, Launch, launches, slices->step_count),
                       NEW_ARRAY(arena, double, slices->step_count)};
    for (int id = 0; id < slices->buffer_count; id++) {
        lane.buffers[id] = *slices->buffers[id];
    }
    for (int at = 0; at < slices->step_count; at++) {
        Step *step = CLONE(arena, Step, slices->steps[at]);
        step->inputs = views_in(arena, &lane, step->inputs, step->input_count);
        step->outputs = views_in(arena, &lane, step->outputs, step->output_count);
        lane.launches[at].step = step;
    }
    return lane;
}

void prepare_batch_tiles(Arena *arena, Launch *launch) {
    const BatchTiles *slices = launch->step->slices;
    Cpu *cpu = cpu_of(launch);
    Launch *launches = NEW_ARRAY(arena, Launch, slices->step_count);
    int64_t workspace_bytes = 0;
    for (int at = 0; at < slices->step_count; at++) {
        set_origin(arena, slices->steps[at]->origin);
        launches[at] = device_prepare(&cpu->alone->device, arena, slices->steps[at]);
        workspace_bytes = max_i64(workspace_bytes, launches[at].workspace_bytes);
    }
    BatchTilesPlan *plan = NEW(arena, BatchTilesPlan);
    *plan = (BatchTilesPlan){NEW_ARRAY(arena, Lane, cpu->threads),
                             slices->scratch_bytes + round_up(workspace_bytes, CACHE_LINE)};
    for (int thread = 0; thread < cpu->threads; thread++) {
        plan->lanes[thread] = new_lane(arena, slices, launches);
    }
    launch->workspace_bytes = cpu->threads * plan->lane_bytes;
    launch->state = plan;
    launch->run = run_batch_tiles;
}
