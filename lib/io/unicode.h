/* Decodes text in the encodings that editors, spreadsheets and Windows shells save. */
#ifndef GTAPE_IO_UNICODE_H
#define GTAPE_IO_UNICODE_H

#include "base/text.h"

/* Converts UTF-8 or UTF-16 to UTF-8 without a byte order mark. The result may point into `bytes`. */
Bytes as_utf8(Arena *arena, Bytes bytes);

#endif
