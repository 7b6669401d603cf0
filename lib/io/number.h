/* Numbers as text. */
#ifndef GTAPE_IO_NUMBER_H
#define GTAPE_IO_NUMBER_H

#include "tensor/tensor.h"

typedef struct NumberText {
    char text[48];
} NumberText;

/* The fewest digits that read back as the same number of this type: "0.1", "27", "true", "nan", "-inf". */
NumberText number_text(long double value, DType type);

/* The same for an element of a tensor; a complex one is 1+2j. */
const char *element_text(Arena *arena, const Tensor *tensor, int64_t index);

#endif
