#include "cmd/gtape/shard.h"

#include "base/pool.h"
#include "cmd/gtape/scheduler.h"

#include <inttypes.h>

#define PLACEHOLDER "{shard}"

static void parse_shard(Arena *arena, Options *o) {
    if (str_equal(o->shard, "auto")) {
        const Rank rank = scheduled_rank(arena);
        o->shard_number = rank.index + 1;
        o->shard_count = rank.count;
        return;
    }
    const char *slash = strchr(o->shard, '/');
    if (!slash || !parse_integer(substring(arena, o->shard, slash - o->shard), &o->shard_number) ||
        !parse_integer(slash + 1, &o->shard_count) || o->shard_number < 1 || o->shard_number > o->shard_count) {
        fail(arena, "--shard: '%s' is not auto, or I/N with I from 1 to N", o->shard);
    }
}

void resolve_shard(Arena *arena, Options *o, CommandSet command) {
    if (command != FOR_CHECK && !o->each.count && (o->shard || o->reduce)) {
        fail(arena, "%s works on the rows of --each NAME=FILE, and there is none", o->shard ? "--shard" : "--reduce");
    }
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

ShardRange shard_range(const Options *o, int64_t total) {
    return (ShardRange){share_start(total, o->shard_count, o->shard_number - 1),
                        share_start(total, o->shard_count, o->shard_number)};
}
