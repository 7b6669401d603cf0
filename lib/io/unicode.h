/* Text in the encodings that editors, spreadsheets and Windows shells save. */
#ifndef GTAPE_IO_UNICODE_H
#define GTAPE_IO_UNICODE_H

#include "base/text.h"

/* From UTF-8 or UTF-16, less any byte order mark. It may point into `bytes`. */
Bytes as_utf8(Arena *arena, Bytes bytes);

#endif
