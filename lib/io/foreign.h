/* Files that people keep numbers or pictures in, and that gtape does not read. */
#ifndef GTAPE_IO_FOREIGN_H
#define GTAPE_IO_FOREIGN_H

#include "base/text.h"

/* Fails on one of them, with what it is and what to do. `name` is the file's. */
void refuse_foreign_format(Arena *arena, Bytes bytes, const char *name);

#endif
