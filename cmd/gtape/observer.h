/* Passes what a session reports on to the user, as notes, a progress line and the exit status. */
#ifndef GTAPE_CMD_OBSERVER_H
#define GTAPE_CMD_OBSERVER_H

#include "cmd/gtape/commands.h"

/* The observer borrows the invocation. */
Observer observer_for(const Invocation *call);

#endif
