/* Checks gtape's own rules a segment of the graph at a time. By the chain rule, a gradient is right if those of all its
 * segments are, and differences can follow a segment where the whole is too rough or too flat for them. */
#ifndef GTAPE_CHECK_SEGMENTS_H
#define GTAPE_CHECK_SEGMENTS_H

#include "check/evaluation.h"

typedef struct SegmentFindings SegmentFindings;

/* Halves the graph until each part is confirmed or is one node. */
const SegmentFindings *check_segments(Arena *arena, const Evaluation *e);

/* Whether all the nodes between a source and the targets were confirmed. */
bool segments_confirm(Arena *arena, const SegmentFindings *segments, int source);

/* The first of those nodes that is wrong on its own; NULL if none is. */
const Node *segments_culprit(Arena *arena, const SegmentFindings *segments, int source);

#endif
