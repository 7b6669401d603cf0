#include "cmd/gtape/shard.h"

#include "base/pool.h"

#include <inttypes.h>
#include <stdlib.h>

#define PLACEHOLDER "{shard}"

/* A launcher comes before Slurm: ranks that mpirun starts inside a job all inherit the job's own variables. */
static bool read_scheduler(Options *o) {
    static const char *const names[][2] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}, {"SLURM_PROCID", "SLURM_NTASKS"}};
    for (int i = 0; i < LENGTH(names); i++) {
        const char *rank = getenv(names[i][0]);
        const char *size = getenv(names[i][1]);
        if (rank && size && parse_integer(rank, &o->shard_number) && parse_integer(size, &o->shard_count)) {
            o->shard_number++;
            return true;
        }
    }
    return false;
}

static void parse_shard(Arena *arena, Options *o) {
    const char *slash = strchr(o->shard, '/');
    if (same(o->shard, "auto") && !read_scheduler(o)) {
        fail(arena, "--shard auto: no Slurm, Open MPI or PMI has given this process a rank; use --shard I/N");
    }
    const bool is_read = same(o->shard, "auto") ||
                         (slash && parse_integer(substring(arena, o->shard, slash - o->shard), &o->shard_number) &&
                          parse_integer(slash + 1, &o->shard_count));
    if (!is_read || o->shard_number < 1 || o->shard_number > o->shard_count) {
        fail(arena, "--shard: '%s' is not auto, or I/N with I from 1 to N", o->shard);
    }
}

void resolve_shard(Arena *arena, Options *o, CommandSet command) {
    if (command != FOR_CHECK && !o->each.count && (o->shard || o->reduce)) {
        fail(arena, "%s works on the rows of --each NAME=FILE, and there is none", o->shard ? "--shard" : "--reduce");
    }
    o->shard_number = o->shard_count = 1;
    if (o->shard) {
        parse_shard(arena, o);
    }
    /* Numbers of one width make the shards' files sort in order. */
    const int width = (int)strlen(formatted(arena, "%" PRId64, o->shard_count));
    for (const char *at = NULL; o->output && (at = strstr(o->output, PLACEHOLDER));) {
        o->output = formatted(arena, "%.*s%0*" PRId64 "%s", (int)(at - o->output), o->output, width, o->shard_number,
                              at + strlen(PLACEHOLDER));
    }
}

void guard_shard_output(Arena *arena, const Options *o, Sink *sink) {
    if (o->shard_count > 1) {
        sink_sign(sink, formatted(arena, "shard %" PRId64, o->shard_number),
                  "put " PLACEHOLDER " into the name of the output, or remove the file");
    }
}

Share shard_share(const Options *o, int64_t total) {
    return (Share){share_start(total, o->shard_count, o->shard_number - 1),
                   share_start(total, o->shard_count, o->shard_number)};
}
