/* Finds the node whose rule is wrong, by checking the user's nodes one at a time, each by its own inputs. */
#ifndef GTAPE_CHECK_CULPRIT_H
#define GTAPE_CHECK_CULPRIT_H

#include "check/check.h"

/* The first such node between the source and the targets; NULL if none is wrong on its own. */
const char *find_culprit(Arena *arena, const Checker *checker, Value source);

#endif
