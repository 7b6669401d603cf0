/* The way to the devices for the code above the session. */
#ifndef GTAPE_SESSION_DEVICE_H
#define GTAPE_SESSION_DEVICE_H

#include "check/evaluator.h"
#include "session/session.h"

/* Sets what the CPU's libraries read from the environment. A program calls it first, before it starts any thread. */
void devices_prepare_environment(void);

/* Makes the catalog of all ops, with the CPU to fold constants. */
const Catalog *stock_catalog_new(Arena *arena);

/* Opens a device. Under `auto` the observer gets a note that says which one was taken. */
Device *open_chosen_device(Arena *arena, DeviceChoice choice, const Observer *observer);

/* Returns the session's graph on the inputs that it has so far, with a new runtime on the request's device. */
Evaluator session_evaluator(const Session *session);

#endif
