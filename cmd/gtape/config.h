/* Reads the YAML configuration, which sets the options that the command line leaves open. */
#ifndef GTAPE_CMD_CONFIG_H
#define GTAPE_CMD_CONFIG_H

#include "cmd/gtape/options.h"

/* Reads the file that --config names, or else $GTAPE_CONFIG, or else ./gtape.yaml, and then calls apply_settings. */
void configure(Arena *arena, Options *options);

/* Puts the threads, the limits and the seed that the options give into the context. */
void apply_settings(Arena *arena, const Options *options);

#endif
