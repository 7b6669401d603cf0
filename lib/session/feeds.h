/* Reads the values that a request feeds, and cuts the model at the tensors that take them. */
#ifndef GTAPE_SESSION_FEEDS_H
#define GTAPE_SESSION_FEEDS_H

#include "session/session.h"

/* A boolean input that has a default, such as `is_training`. A check tries both of its values. */
typedef struct ModeFlag {
    TensorId tensor;
    const Tensor *fallback;
    Value input; /* The graph input that takes its place, once the model is cut there. */
} ModeFlag;

typedef VECTOR(ModeFlag) ModeFlags;

/* Cuts the model at the request's `feeds` and `rows`, and at each flag that the feeds do not set. The flags that they
 * do set are removed from the list. With `widens`, floats are fed as float64. */
void session_cut_at_feeds(Session *session, bool widens, ModeFlags *flags);

#endif
