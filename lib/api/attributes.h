/* Parses the settings and lists of names that a caller passes as text. */
#ifndef GTAPE_API_ATTRIBUTES_H
#define GTAPE_API_ATTRIBUTES_H

#include "base/text.h"
#include "graph/graph.h"

/* Parses options, which are written as attributes are. It fails on a name that is not among the words of `known`. */
Attrs options_read(Arena *arena, const char *text, const char *known);

/* For an option that is not given, these return `usual`, or else NULL. */
bool option_bool(Arena *arena, Attrs options, const char *name, bool usual);
int64_t option_integer(Arena *arena, Attrs options, const char *name, int64_t usual, int64_t low, int64_t high);
const char *option_string(Arena *arena, Attrs options, const char *name);

/* Splits a list such as "a , b[:,0]", which may be NULL, at the commas outside brackets. It fails on a name that is
 * empty or repeated, with a message that begins with `what`. */
Strings names_read(Arena *arena, const char *text, const char *what);

#endif
