/* Reads PNG and JPEG pictures as tensors, and writes results as heat maps. `name` names the file in messages. */
#ifndef GTAPE_IO_PICTURE_H
#define GTAPE_IO_PICTURE_H

#include "io/sink.h"
#include "io/values.h"

bool is_picture(Bytes bytes);

/* Returns an upright [height, width, channels] tensor, in which black is `low` and white is `high`. It is converted to
 * the recipient's channels, and gains a batch axis or loses the channel axis to suit it, but is never resized.
 * `recipient` may be NULL. */
const Tensor *picture_read(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient, double low,
                           double high);

/* Writes a single result as a PNG heat map. Each pixel shows its largest magnitude over the channels, from black for 0
 * through red and yellow to white for the largest of all. */
void picture_write(Arena *arena, Sink *sink, const NamedTensors *results);

#endif
