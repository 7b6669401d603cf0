/* Expands lists of tensors, whose items are names, globs, selectors such as @weights, and exclusions such as !bias. */
#ifndef GTAPE_SESSION_SELECT_H
#define GTAPE_SESSION_SELECT_H

#include "session/session.h"

/* Builds and returns the tensors that a list stands for. Globs and selectors choose among the float tensors that the
 * session's outputs read. Messages begin with `option`. */
ChosenTensors select_tensors(const Session *session, const Strings *items, const char *option);

/* Does the same for the request's sources, which must be floats, and keeps them from being folded as constants. If the
 * list has only exclusions or is empty, it starts from @trainable, or from @inputs in a model without variables. */
ChosenTensors select_sources(const Session *session, const char *option);

/* Lists the trainable variables that the outputs do not read, less the sources and the exclusions among `items`. */
Strings unread_variables(const Session *session, const ChosenTensors *sources, const Strings *items);

/* Fails because no gradient reaches a source. The message names the node that stops it, and ends with `advice`. */
_Noreturn void fail_as_unconnected(const Tape *tape, const ChosenTensor *source, const char *advice);

#endif
