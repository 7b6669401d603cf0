/* The pixels of a PNG or JPEG file, as they are stored: gamma and colour profiles are not applied. */
#ifndef GTAPE_IO_RASTER_H
#define GTAPE_IO_RASTER_H

#include "base/text.h"

typedef struct Raster {
    int64_t height;
    int64_t width;
    int channels;     /* grey, grey and alpha, RGB or RGBA */
    int sample_size;  /* 1, or 2 bytes with the high one first */
    int orientation;  /* EXIF's, from 1 (upright) to 8 */
    uint8_t *samples; /* row by row */
} Raster;

bool is_png(Bytes bytes);
bool is_jpeg(Bytes bytes);

/* A damaged file is refused, even where a viewer would show part of it. `name` is the file's, for messages. */
Raster raster_read(Arena *arena, Bytes bytes, const char *name);

/* From 8-bit samples. */
Bytes raster_as_png(Arena *arena, const Raster *raster);

#endif
