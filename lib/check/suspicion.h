/* Tries each custom rule alone on random arguments of many sizes, which costs far less than running the model. A rule
 * that differs from gtape's own there may be right on all that the model gives it, so this only says how long to search
 * for inputs on which it is not. */
#ifndef GTAPE_CHECK_SUSPICION_H
#define GTAPE_CHECK_SUSPICION_H

#include "check/custom_rules.h"
#include "check/points.h"

typedef enum {
    RULES_CLEARED,
    RULES_UNTRIED, /* Some cannot be tried alone on all that they read, or on sizes that show a mixed-up axis. */
    RULES_SUSPECT,
} Suspicion;

Suspicion suspicion_of(CustomRules *rules, const Evaluation *e, const UnfedInputs *unfed);

#endif
