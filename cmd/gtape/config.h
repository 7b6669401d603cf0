/* The YAML configuration. */
#ifndef GTAPE_CMD_CONFIG_H
#define GTAPE_CMD_CONFIG_H

#include "cmd/gtape/options.h"

/* Reads --config, else $GTAPE_CONFIG, else ./gtape.yaml, and puts the settings that result into the context. */
void configure(Arena *arena, Options *options);

/* Puts the threads, the limits and the seed that the options give into the context. */
void apply_settings(Arena *arena, const Options *options);

#endif
