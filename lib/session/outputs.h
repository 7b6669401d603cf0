/* Finds the outputs that a request asks for, and builds them. */
#ifndef GTAPE_SESSION_OUTPUTS_H
#define GTAPE_SESSION_OUTPUTS_H

#include "session/session.h"

/* Finds the output that a key such as "y" or "y[:,0]" names, without building it. Messages begin with `option`. */
ChosenTensor output_named(Arena *arena, const Model *model, const char *key, const char *option);

/* Lists the model's own outputs. It fails if there are signatures and none is chosen, and the message then has `advice`
 * followed by their keys. */
ModelPorts default_outputs(const Model *model, const char *advice);

/* Tells whether a port could have one of some types. That spares building an output whose stated type rules it out. */
bool port_may_be(const ModelPort *port, TypeSet types);

/* Builds an output, applies its index, and returns it with its value. */
ChosenTensor output_built(const Session *session, ChosenTensor output);

/* Builds the request's outputs, or else the model's own, and sets `session->outputs`. If a derivative or a check is
 * asked for they must be floats, and the model's other outputs are left out. */
void session_choose_outputs(Session *session);

/* Returns the gradient that arrives at an output: `given`, or ones if that is NULL. Unless `placeholders` is NULL, the
 * gradient is only the default of a placeholder, which is added to that list so that an emitted graph can be fed. */
Value output_upstream(const Session *session, const ChosenTensor *output, Value given, LabelledValues *placeholders);

#endif
