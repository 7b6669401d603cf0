/* The gradients that --claim gives. */
#ifndef GTAPE_CMD_CLAIMS_H
#define GTAPE_CMD_CLAIMS_H

#include "check/check.h"
#include "cmd/gtape/job.h"

typedef struct GivenClaims {
    Strings names; /* of what each is a gradient by */
    VECTOR(Claim) list;
    TensorIds tensors; /* for each; without a scope where it is numbers */
} GivenClaims;

GivenClaims read_claims(const Invocation *call, const Model *model);

/* Imports the tensors that are claimed. This comes before the sources are chosen. */
void import_claims(const Job *job, GivenClaims *given);

/* NULL if none was given. */
const Claims *claims_for(const Job *job, const GivenClaims *given, const Choices *sources);

#endif
