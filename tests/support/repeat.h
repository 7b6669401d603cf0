/* Builds counted loops for tests. */
#ifndef GTAPE_TESTS_REPEAT_H
#define GTAPE_TESTS_REPEAT_H

#include "graph/flow.h"

/* Computes the next values from the iteration's number, the carried values and the subject's inputs. */
typedef void (*Iteration)(Graph *g, Value number, Value *carried, const Value *x);

/* Returns the carried values after `iterations` iterations. The loop knows nothing of their shapes. */
const Value *repeat(Graph *g, Value iterations, Iteration iteration, const Value *x, const Value *starts, int count);

#endif
