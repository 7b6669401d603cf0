#include "cmd/gtape/timing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int slowest_first(const void *a, const void *b) {
    const double difference = (*(Cost *const *)b)->seconds - (*(Cost *const *)a)->seconds;
    return (difference > 0) - (difference < 0);
}

static void print_profile(Arena *arena, const ComputeResults *results, int64_t runs) {
    const int count = results->costs.count;
    Cost **costs = CLONE_ARRAY(arena, Cost *, results->costs.items, count);
    qsort(costs, count, sizeof(Cost *), slowest_first);
    double total = 0;
    for (int i = 0; i < count; i++) {
        total += costs[i]->seconds;
    }
    fprintf(stderr, "%10s %6s %10s  %-8s  %s\n", "ms", "share", "written", "pass", "node");
    for (int i = 0; i < count; i++) {
        const Origin *origin = &costs[i]->origin;
        fprintf(stderr, "%10.3f %5.1f%% %10s  %-8s  %s (%s)%s%s\n", 1e3 * costs[i]->seconds / (double)runs,
                100 * costs[i]->seconds / fmax(total, 1e-12), byte_size_text(arena, (double)costs[i]->bytes),
                origin->pass == PASS_FORWARD ? "forward" : "backward", printable(arena, origin->name), origin->type,
                costs[i]->runs_on_host ? ", on the CPU" : "",
                costs[i]->lacks ? formatted(arena, ", without %s", costs[i]->lacks) : "");
    }
    fprintf(stderr, "%10.3f ms a run, in %s of scratch memory and %s of results\n", 1e3 * total / (double)runs,
            byte_size_text(arena, (double)results->scratch_bytes),
            byte_size_text(arena, (double)results->result_bytes));
}

void print_timings(const Invocation *call, const ComputeResults *results) {
    const int64_t runs = call->options->repeat;
    if (runs > 1) {
        note("the first run took %.4g ms with its planning, and %" PRId64 " more took %.4g ms each",
             1e3 * results->first_run_seconds, runs - 1, 1e3 * results->later_run_seconds / (double)(runs - 1));
    } else if (runs == 1) {
        note("the run took %.4g ms with its planning", 1e3 * results->first_run_seconds);
    }
    if (call->options->profile) {
        print_profile(call->arena, results, max_i64(runs, 1));
    }
}
