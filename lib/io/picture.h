/* Pictures in, as PNG or JPEG, and heat maps out. `name` is the file's, for messages. */
#ifndef GTAPE_IO_PICTURE_H
#define GTAPE_IO_PICTURE_H

#include "io/sink.h"
#include "io/values.h"

bool is_picture(Bytes bytes);

/* Height x width x channels, upright, with black as `low` and white as `high`. It takes the recipient's channels, and
 * gains a batch axis or loses that of the channels to suit it, but is never resized. `recipient` may be NULL. */
const Tensor *picture_read(Arena *arena, Bytes bytes, const char *name, const Recipient *recipient, double low,
                           double high);

/* One result as a PNG. A pixel shows the largest magnitude over the channels, from black for 0 through red and yellow
 * to white for the largest of all. */
void picture_write(Arena *arena, Sink *sink, const NamedTensors *results);

#endif
