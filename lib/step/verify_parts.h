/* The parts of the step verifier that have files of their own. Only verify.c calls them. */
#ifndef GTAPE_STEP_VERIFY_PARTS_H
#define GTAPE_STEP_VERIFY_PARTS_H

#include "step/layout.h"
#include "step/lowering.h"
#include "step/verifier.h"

/* Checks the number, types and shapes of a step's operands against its kind. Each view is known to be valid. */
void verify_operands(Verifier *v, const Step *step, DeviceLimits limits);

void verify_placement(Verifier *v, const Lowering *l, const MemoryLayout *layout);

#endif
