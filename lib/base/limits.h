/* Every limit that gtape chooses, with its reason. gtape(1) lists them too. Others follow from int32, in which graphs
 * hold sizes, list indices and iteration counts, and LAPACK its sizes. */
#ifndef GTAPE_BASE_LIMITS_H
#define GTAPE_BASE_LIMITS_H

#include <stdint.h>

enum {
    /* TensorFlow's kernels stop at 8 axes, and decompositions such as Tile's double the rank. */
    MAX_RANK = 16,
    /* Protobuf's own bound on nested messages, which serves YAML's merges too. Readers recurse once for each level. */
    MAX_NESTING = 100,
    /* A Split or an Unpack costs memory for each output before any data is seen. */
    MAX_OUTPUTS = 1 << 20,
    /* Calls, loops and branches inside each other. Every pass recurses once for each level. */
    MAX_CALL_DEPTH = 100,
    /* Nodes built from one model, with its calls inlined: a small file can call itself into billions. */
    MAX_INLINED_NODES = 1 << 23,
    /* Calls whose nodes can be found by name: far more than any model makes. Names past them are not searched. */
    MAX_NAMED_CALLS = 1 << 17,
    /* Of LRN, where each neighbour is a node. Published networks have a radius of 2 to 5. */
    MAX_DEPTH_RADIUS = 4096,
    /* The default of max_iterations: far past any sequence, and reached within a second by a loop without end. */
    DEFAULT_MAX_ITERATIONS = 1000000,
    /* Each order multiplies the size of the graph. */
    MAX_ORDER = 16,
    /* Above any machine's core count; a typo should not start a million threads. */
    MAX_THREADS = 1024,
    /* Bytes in one value of a suite, where YAML's aliases could multiply a few lines into terabytes. */
    MAX_SUITE_VALUE = 1 << 20,
    /* Values that aliases may add to a YAML file, and comparisons that libyaml may make to find anchors and tags. */
    MAX_ALIASED_VALUES = 1 << 21,
    MAX_YAML_SEARCH = 1 << 28,
    /* Of one node. No op has 30, and each is held against all the others. */
    MAX_ATTRIBUTES = 256,
    /* Room for a message that lists candidates. Longer ones are cut. */
    MAX_MESSAGE = 2048,
};

/* Keeps the size of any tensor in bytes, and sums of a few such sizes, inside an int64_t. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

/* Protobuf's bound on a serialized message. TensorFlow reads nothing larger. */
#define MAX_MESSAGE_BYTES ((size_t)INT32_MAX)

#endif
