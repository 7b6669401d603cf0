/* A caller's attributes, settings and lists of names, from text. */
#ifndef GTAPE_API_ATTRIBUTES_H
#define GTAPE_API_ATTRIBUTES_H

#include "base/text.h"
#include "graph/graph.h"

/* From "transpose_a=true alpha=1 shape=[2,-1]", or NULL for none. Numbers become the kind that the op has there. */
Attrs op_attrs_read(Arena *arena, const Op *op, const char *text);

/* Written likewise. Fails on a name that is not among the words of `known`. */
Attrs options_read(Arena *arena, const char *text, const char *known);

/* `usual`, or NULL, for an option that is not given. */
int64_t option_integer(Arena *arena, Attrs options, const char *name, int64_t usual, int64_t low, int64_t high);
const char *option_string(Arena *arena, Attrs options, const char *name);

/* From "a , b", or NULL for none. Fails, naming `what`, on a name that is empty or repeated. */
Strings names_read(Arena *arena, const char *text, const char *what);

#endif
