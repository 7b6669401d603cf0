/* A value as the command line writes it: a literal, a file, "-", or zeros, ones or random. */
#ifndef GTAPE_IO_VALUES_H
#define GTAPE_IO_VALUES_H

#include "tensor/tensor.h"

/* Each kind of value has random numbers of its own, so that a tangent does not equal a feed. */
typedef enum { SERIES_FEEDS, SERIES_UPSTREAM, SERIES_TANGENTS, SERIES_UNFED } Series;

/* The tensor that a value is meant for. */
typedef struct Recipient {
    const char *name;
    DType type; /* TYPE_NONE if any will do */
    Shape shape;
    int position; /* among its fellows; with the seed, it decides random values */
    Series series;
} Recipient;

/* One tensor without a name, or the named tensors of a .npz or .json file. `recipient` is NULL if that is not known,
 * and then nothing can be generated. */
NamedTensors values_read(Arena *arena, const char *spelling, const Recipient *recipient);

/* The same for a file, of which nothing is left out: `others` gets the bytes of what holds no numbers. */
NamedTensors values_read_whole(Arena *arena, const char *path, NamedTensors *others);

/* The tensor in the recipient's type, with a warning if a number overflows it. Fails if its shape does not fit. */
const Tensor *value_fitted(Arena *arena, const Tensor *tensor, const Recipient *recipient);

#endif
