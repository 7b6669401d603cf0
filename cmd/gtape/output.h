/* What -o may not name. */
#ifndef GTAPE_CMD_OUTPUT_H
#define GTAPE_CMD_OUTPUT_H

#include "cmd/gtape/options.h"

/* Fails on the extension of a format that the command does not write. */
void check_output_extension(Arena *arena, const Options *options, CommandSet command);

/* Fails if -o leads to this file, by whatever path. `role` is what the file is: "the suite". */
void protect_file(Arena *arena, const Options *options, const char *path, const char *role);

/* The same for all files of a model and its checkpoint, whether or not they are ever read. */
void protect_model(Arena *arena, const Options *options, const char *path);

/* Fails if -o is a part of any checkpoint, since a model may find its own anywhere. */
void protect_checkpoints(Arena *arena, const Options *options);

#endif
