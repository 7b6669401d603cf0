/* Makes seeds with gtape's own writers. */
#ifndef GTAPE_TESTS_FUZZ_WRITTEN_H
#define GTAPE_TESTS_FUZZ_WRITTEN_H

#include "io/sink.h"

Bytes written_by(Arena *arena, void (*write)(Arena *arena, Sink *sink, const void *subject), const void *subject);

#endif
