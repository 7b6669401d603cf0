/* Emitted graphs that the trials keep, with their inputs and gtape's results, for tests/tensorflow to run. */
#ifndef GTAPE_TESTS_SPECIMEN_H
#define GTAPE_TESTS_SPECIMEN_H

#include "tests/support/harness.h"

typedef struct Specimen {
    const char *title;
    Bytes graph;
    NamedTensors feeds;
    NamedTensors results;
} Specimen;

/* Does nothing unless SPECIMENS names a folder. */
void keep_specimen(const Specimen *specimen);

#endif
