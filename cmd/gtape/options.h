/* The command line and the configuration. One table drives parsing, --help and the YAML keys. */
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
    FOR_DIFF = 1 << 5
} CommandSet;

/* The choices stand in the order of their words in the table; 0 is the default. */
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
    FORMAT_DOT
} Format;
typedef enum { EMIT_UNSET, EMIT_VALUES, EMIT_GRAPH } Emit;
typedef enum { PRECISION_STORED, PRECISION_FLOAT64 } Precision;
typedef enum { AGGREGATION_UNSET, AGGREGATION_ADD_N, AGGREGATION_TREE, AGGREGATION_ACCUMULATE_N } AggregationChoice;

#define DEFAULT_RTOL 1e-4

#define FORMAT_WORDS "text|json|npy|npz|csv|png|pb|pbtxt|dot"
#define REQUIREMENT_WORDS "finite|numeric|nonzero|connected"

typedef struct Options {
    Strings operands; /* what is no option */
    Strings of, wrt, stop_gradients, feeds, grad_ys, jvp, hvp, tags, each, require, claims;
    RuleSettings rules;
    const char *output, *config, *name, *signature, *checkpoint, *shard;
    Format format;
    Emit emit;
    Unconnected unconnected;
    DeviceChoice device;
    Precision precision;
    LostGradients lost_gradients;
    AggregationChoice aggregation;
    RowReduction reduce;
    int report_format; /* 0, or 1 more than a ReportStyle */
    int64_t order, repeat, threads, memory_limit, max_iterations, seed, jobs;
    int64_t shard_number, shard_count; /* what `shard` comes to */
    double rtol, timeout;
    double atol; /* NaN unless it is given */
    bool jacobian, hessian, colocate, gate, with_outputs, ieee, profile, check_numerics, nodes, help;
    uint64_t given; /* a bit for each row of the table that the command line set */
} Options;

Options options_parse(Arena *arena, CommandSet command, int count, char *const *arguments);

/* Sets a key of the configuration, unless a flag has set it or the value is empty. `place` says where the key stands.
 */
void options_configure(Arena *arena, Options *options, const char *key, const char *value, const char *place);

/* Sets a key of one check in a suite, in the place of what the command line has. NULL `values` set nothing. */
void options_set_for_check(Arena *arena, Options *options, const char *key, const Strings *values, const char *place);

void options_print_help(Sink *sink, CommandSet command);

/* Which of the words between the bars `word` is, from 1; 0 if none. */
int choice_number(const char *choices, const char *word);

#endif
