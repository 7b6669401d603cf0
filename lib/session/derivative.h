/* Builds the derivative that a request asks for, on top of a session's outputs. */
#ifndef GTAPE_SESSION_DERIVATIVE_H
#define GTAPE_SESSION_DERIVATIVE_H

#include "session/session.h"

/* Chooses the sources, builds the derivative by them, and adds it to `session->results`. */
void session_derive(Session *session);

#endif
