/* Parses the command line and the keys of the configuration. One table drives the parsing, --help and the YAML keys. */
#ifndef GTAPE_CMD_OPTIONS_H
#define GTAPE_CMD_OPTIONS_H

#include "session/accumulator.h"
#include "session/request.h"

typedef enum {
    FOR_GRAD = 1 << 0,
    FOR_RUN = 1 << 1,
    FOR_INFO = 1 << 2,
    FOR_OPS = 1 << 3,
    FOR_CHECK = 1 << 4,
    FOR_DIFF = 1 << 5,
    FOR_SAVE = 1 << 6
} CommandSet;

/* An option with a choice of words is stored as an enumeration, here or in lib/session. Its members stand in the order
 * of the words in the table, after a 0 for the default. */
typedef enum { DUMP_NOTHING, DUMP_GRAPH, DUMP_STEPS } Dump;
typedef enum {
    FORMAT_UNSET,
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_NPY,
    FORMAT_NPZ,
    FORMAT_CSV,
    FORMAT_PNG,
    FORMAT_PB,
    FORMAT_PBTXT,
    FORMAT_ONNX,
    FORMAT_DOT
} Format;
typedef enum { EMIT_UNSET, EMIT_VALUES, EMIT_GRAPH } Emit;
typedef enum { PRECISION_STORED, PRECISION_FLOAT64 } Precision;
typedef enum { AGGREGATION_UNSET, AGGREGATION_ADD_N, AGGREGATION_TREE, AGGREGATION_ACCUMULATE_N } AggregationChoice;

#define DEFAULT_RTOL 1e-4

#define FORMAT_WORDS "text|json|npy|npz|csv|png|pb|pbtxt|onnx|dot"
#define REQUIREMENT_WORDS "finite|numeric|nonzero|connected"

typedef struct Options {
    Strings operands; /* The arguments that are not options. */
    Strings of, let, wrt, stop_gradients, feeds, grad_ys, jvp, hvp, baselines, tags, each, require, claims;
    RuleSettings rules;
    const char *output, *config, *name, *signature, *checkpoint, *shard, *over;
    Format format;
    Emit emit;
    Unconnected unconnected;
    DeviceChoice device;
    Precision precision;
    LostGradients lost_gradients;
    AggregationChoice aggregation;
    RowReduction reduce;
    Dump dump;
    int report_format; /* It is 0 if not given, and otherwise 1 more than a ReportStyle. */
    int64_t order, repeat, threads, memory_limit, max_iterations, seed, jobs, samples;
    int64_t shard_number, shard_count; /* Both are 1 unless resolve_shard reads them from `shard`. */
    double rtol, timeout;
    double atol, noise; /* Each is NaN unless it is given. */
    bool jacobian, hessian, colocate, gate, with_outputs, ieee, tf32, profile, check_numerics, nodes, onnx, help;
    uint64_t given; /* It has a bit for each row of the table that the command line set. */
} Options;

Options options_parse(Arena *arena, CommandSet command, int count, char *const *arguments);

/* Sets a key of the configuration, unless a flag has set it or the value is empty. `place` says where the key is
 * written, for messages. */
void options_configure(Arena *arena, Options *options, const char *key, const char *value, const char *place);

/* Sets a key of one check in a suite, which overrides the command line. If `values` is NULL, the key is only checked.
 */
void options_set_for_check(Arena *arena, Options *options, const char *key, const Strings *values, const char *place);

void options_print_help(Sink *sink, CommandSet command);

/* Returns the position of a word in a list such as "a|b|c", counted from 1 and ignoring case, or 0 if it is not there.
 */
int choice_number(const char *choices, const char *word);

#endif
