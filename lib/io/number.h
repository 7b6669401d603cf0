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

/* What a word holds. Its type is TYPE_NONE if that is no number. */
typedef struct TypedNumber {
    DType type;
    Number number;
} TypedNumber;

/* In the first of bool, int64, uint64 and float64 that holds it. -0 is a float, which keeps its sign. */
TypedNumber real_read(const char *word);

/* The same, or else a complex128 as Python writes it. */
TypedNumber number_read(const char *text);

/* Of two types that words were read in, the later: bool, int64, uint64, float64, complex128. */
DType wider_text_type(DType a, DType b);

#endif
