/* Refuses an -o that would destroy an input, or whose extension promises a format that is not written. */
#ifndef GTAPE_CMD_OUTPUT_H
#define GTAPE_CMD_OUTPUT_H

#include "cmd/gtape/options.h"

/* Fails on the extension of a format that the command does not write. */
void check_output_extension(Arena *arena, const Options *options, CommandSet command);

/* Fails if -o leads to this file, by whatever path. The message calls the file by its `role`, such as "the suite". */
void protect_file(Arena *arena, const Options *options, const char *path, const char *role);

/* Fails if -o leads to any file of a model or its checkpoint, whether or not that file would be read. */
void protect_model(Arena *arena, const Options *options, const char *path);

/* Fails if -o is a file of any checkpoint, since the state file of a model may point to a checkpoint anywhere. */
void protect_checkpoints(Arena *arena, const Options *options);

#endif
