/* Divides the rows or the checks among the processes that run with --shard. */
#ifndef GTAPE_CMD_SHARD_H
#define GTAPE_CMD_SHARD_H

#include "cmd/gtape/options.h"

/* Sets `shard_number` and `shard_count`, and puts the number into the name of the output. */
void resolve_shard(Arena *arena, Options *options, CommandSet command);

/* Keeps shards that were given one name from replacing each other's file. */
void guard_shard_output(Arena *arena, const Options *options, Sink *sink);

typedef struct ShardRange {
    int64_t first, end;
} ShardRange;

/* Returns the items in [first, end) that fall to this process, out of `total`. */
ShardRange shard_range(const Options *options, int64_t total);

#endif
