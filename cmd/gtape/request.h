/* Translates the command's options into what lib/session takes. */
#ifndef GTAPE_CMD_REQUEST_H
#define GTAPE_CMD_REQUEST_H

#include "cmd/gtape/commands.h"
#include "model/model.h"

/* Opens a model with the signature, checkpoint and tags that the options choose. */
const Model *open_model(const Invocation *call, const char *path);

/* Returns a request with all that the options say, except the goal and the derivative, which depend on the command. */
Request request_from_options(const Invocation *call);

#endif
