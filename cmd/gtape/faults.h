/* Handles the signals that a mapped file raises when another process changes it. */
#ifndef GTAPE_CMD_FAULTS_H
#define GTAPE_CMD_FAULTS_H

#include "io/watch.h"

/* Installs the handlers, and returns the watch over mapped files that they consult. */
Watch *watch_for_faults(void);

#endif
