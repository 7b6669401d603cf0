/* Files that are replaced only once they are complete. "-" is standard output. */
#ifndef GTAPE_IO_SINK_H
#define GTAPE_IO_SINK_H

#include "base/text.h"

typedef struct Sink Sink;

/* Unless the sink is committed, freeing the arena leaves the file as it was. */
Sink *sink_open(Arena *arena, const char *path);
void sink_write(Sink *sink, const void *data, size_t size);
void sink_puts(Sink *sink, const char *text);
void sink_print(Sink *sink, const char *format, ...) PRINTF_LIKE(2);
void sink_flush(Sink *sink);

/* Fails if a file that the context watches has changed. */
void sink_commit(Sink *sink);

/* Marks the file as one writer's. This and committing fail, with `way_out`, where it would replace another's. */
void sink_sign(Sink *sink, const char *signature, const char *way_out);

/* Zeroed room for results that wait to be written. If it is large it is a temporary file, which can be evicted. */
void *sink_spool(Sink *sink, size_t size);
void sink_evict_spools(const Sink *sink);

bool sink_is_terminal(const Sink *sink);

#endif
