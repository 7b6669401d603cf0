/* Recognizes common formats of numbers and pictures that gtape does not read, in order to give a useful message. */
#ifndef GTAPE_IO_FOREIGN_H
#define GTAPE_IO_FOREIGN_H

#include "base/text.h"

/* Fails if the bytes are in such a format, saying what it is and how to convert it. `name` names the file. */
void refuse_foreign_format(Arena *arena, Bytes bytes, const char *name);

#endif
