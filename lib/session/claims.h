/* Reads claims, which are gradients that somebody else has computed and that a check is to judge. */
#ifndef GTAPE_SESSION_CLAIMS_H
#define GTAPE_SESSION_CLAIMS_H

#include "check/check.h"
#include "session/session.h"

/* The three lists have one entry for each claim. */
typedef struct GivenClaims {
    Strings names; /* The source that the claim is a gradient by. */
    VECTOR(Claim) list;
    TensorIds tensors; /* The tensor of the model that holds the claim. Its scope is NULL if the claim is numbers. */
} GivenClaims;

/* Each argument is SOURCE=TENSOR, SOURCE=VALUE, or a file whose keys are sources. */
GivenClaims read_claims(Arena *arena, const Model *model, const Strings *arguments);

/* Builds the claims that are tensors of the model. This must come before the sources are chosen. */
void import_claims(const Session *session, GivenClaims *given);

/* Returns the claims as the checker takes them, or NULL if there are none. */
const Claims *claims_for(const Session *session, const GivenClaims *given, const ChosenTensors *sources, DType stored);

#endif
