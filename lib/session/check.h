/* Checks the gradients of a model, by building it for lib/check. */
#ifndef GTAPE_SESSION_CHECK_H
#define GTAPE_SESSION_CHECK_H

#include "check/report.h"
#include "model/model.h"
#include "session/request.h"

typedef struct CheckCriteria {
    Tolerance tolerance;
    Requirements requirements;
    Strings claims; /* Gradients to judge in place of gtape's own, as claims.h reads them. They name the sources. */
} CheckCriteria;

/* Returns a finding for each source. The request's goal and derivative are not read. */
ReportLines session_check(Arena *arena, const Model *model, const Request *request, const CheckCriteria *criteria);

#endif
