/* The names of step kinds and scalar instructions, as printed plans and the verifier's messages show them. */
#ifndef GTAPE_STEP_NAMES_H
#define GTAPE_STEP_NAMES_H

#include "step/step.h"

/* Both return "?" for a number that has no name. A test requires a name for every kind and every instruction. */
const char *step_kind_name(StepKind kind);
const char *scalar_instruction_name(Scalar scalar);

#endif
