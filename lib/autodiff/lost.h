/* Reports custom gradient rules that are lost: the model names one, but its Python code was not saved with it. */
#ifndef GTAPE_AUTODIFF_LOST_H
#define GTAPE_AUTODIFF_LOST_H

#include "autodiff/tape.h"

/* Warns or fails, as the options say. `dy` is NULL for each output that has no gradient. */
void report_lost_rule(Arena *arena, const Node *n, const Value *dy, const TapeOptions *options);

#endif
