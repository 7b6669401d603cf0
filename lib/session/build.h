/* Turns a request into a graph. compute.h then turns that graph into values, or session_write into a file. */
#ifndef GTAPE_SESSION_BUILD_H
#define GTAPE_SESSION_BUILD_H

#include "session/feeds.h"
#include "session/formats.h"

/* Builds the forward half: the model with the request's rules, cut at its feeds and built up to its outputs. Those of
 * `flags` that are not fed become inputs of the graph, and the others are removed from that list. */
Session *session_open(Arena *arena, const Model *model, const Request *request, ModeFlags *flags);

/* Builds the forward half and the derivative, and sets `results`. The session's `goal` then says whether to compute
 * them or to write the graph. */
Session *session_build(Arena *arena, const Model *model, const Request *request);

/* Counts the tensors that session_compute will return. */
int session_result_count(const Session *session);

/* Writes the graph of a session whose goal is GOAL_GRAPH. The session is of no further use afterwards. */
void session_write(const Session *session, GraphEncoding encoding, Sink *sink);

#endif
