/* The signals that a file raises by changing while it is mapped. */
#ifndef GTAPE_CMD_FAULTS_H
#define GTAPE_CMD_FAULTS_H

#include "io/watch.h"

/* Installs their handlers, and returns the watch that those consult. */
Watch *watch_for_faults(void);

#endif
