#include "cmd/gtape/options.h"

#include "base/system.h"
#include "io/file.h"
#include "io/number.h"
#include "io/source.h"
#include "session/expression/syntax.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef enum { FLAG, STRING, LIST, EXPRESSIONS, CHOICE, INTEGER, REAL, BYTE_SIZE, DEVICE } OptionKind;

typedef struct Option {
    const char *name;
    const char *argument; /* How --help shows the value. For a choice, this is its words. */
    OptionKind kind;
    size_t field;
    CommandSet commands;
    const char *help;
    const char *key; /* Its key in the configuration, or NULL if it has none. */
    int64_t lowest, highest;
} Option;

#define AT(field) offsetof(Options, field)
#define RESULTS (FOR_GRAD | FOR_RUN)
#define DERIVING (FOR_GRAD | FOR_CHECK)
#define COMPUTING (RESULTS | FOR_CHECK)
#define PRINTING (COMPUTING | FOR_INFO | FOR_DIFF)
#define READING (COMPUTING | FOR_INFO | FOR_SAVE)

static const Option table[] = {
    {"--of", "[KEY =] EXPRESSION", EXPRESSIONS, AT(of), COMPUTING,
     "the outputs: 'logits[:,3]', 'loss = mse(@outputs, target)'"},
    {"--let", "NAME = EXPRESSION", EXPRESSIONS, AT(let), COMPUTING,
     "names a value for other options and later expressions"},
    {"--wrt", "NAMES", LIST, AT(wrt), DERIVING,
     "what to differentiate by: names, globs, !exclusions, @inputs, @trainable, @weights"},
    {"--feed", "[NAME=]VALUE", LIST, AT(feeds), COMPUTING,
     "sets a tensor: a literal, text, a file of arrays, cells, pixels or records, -, ones, random"},
    {"--feed", "[NAME=]VALUE", LIST, AT(feeds), FOR_SAVE, "new values for variables and constants: w.npz, bias=zeros"},
    {"--each", "[NAME=]FILE", LIST, AT(each), RESULTS,
     "computes once for each row of FILE, or picture of a glob, and stacks the results"},
    {"--reduce", "sum|mean", CHOICE, AT(reduce), RESULTS, "adds the rows' results up instead"},
    {"--grad-ys", "[NAME=]VALUE", LIST, AT(grad_ys), DERIVING, "upstream gradients, by output (default: ones)"},
    {"--jvp", "[NAME=]VALUE", LIST, AT(jvp), FOR_GRAD, "tangents, by --wrt: gives the outputs' change along them"},
    {"--hvp", "[NAME=]VALUE", LIST, AT(hvp), FOR_GRAD, "tangents, by --wrt: gives the gradients' change along them"},
    {"--order", "N", INTEGER, AT(order), DERIVING, "takes the gradient of the summed gradient, N times in all", NULL, 1,
     MAX_ORDER},
    {"--jacobian", NULL, FLAG, AT(jacobian), FOR_GRAD, "the derivative of each element of the output"},
    {"--hessian", NULL, FLAG, AT(hessian), FOR_GRAD, "for each --wrt, the matrix of second derivatives"},
    {"--baseline", "[NAME=]VALUE", LIST, AT(baselines), FOR_GRAD,
     "gives integrated gradients from here: zeros, a file"},
    {"--noise", "SIGMA", REAL, AT(noise), FOR_GRAD, "gives the mean gradient under normal noise (SmoothGrad)"},
    {"--samples", "N", INTEGER, AT(samples), FOR_GRAD, "points for --baseline, or draws for --noise (default: 32)",
     NULL, 1, MAX_SAMPLES},
    {"--stop-gradients", "NAMES", LIST, AT(stop_gradients), FOR_GRAD, "tensors to hold constant"},
    {"--unconnected", "error|zero|none", CHOICE, AT(unconnected), RESULTS,
     "for a derivative by what the outputs do not depend on"},
    {"--ieee", NULL, FLAG, AT(ieee), COMPUTING, "lets zero times infinity be NaN in the backward pass"},
    {"--lost-gradients", "warn|error", CHOICE, AT(lost_gradients), COMPUTING,
     "for a custom gradient that was not saved (default: error where it must have mattered)"},
    {"--with-outputs", NULL, FLAG, AT(with_outputs), FOR_GRAD, "adds the outputs' values, as outputs/NAME"},
    {"--check-numerics", NULL, FLAG, AT(check_numerics), RESULTS,
     "exits with 1 on a result that is not finite, and says where that began"},
    {"--require", "LIST", LIST, AT(require), FOR_CHECK, "of " REQUIREMENT_WORDS " (default: finite,numeric)"},
    {"--claim", "[WRT=]GRADIENT", LIST, AT(claims), FOR_CHECK, "checks somebody else's gradient: a tensor or a file"},
    {"--rtol", "X", REAL, AT(rtol), FOR_CHECK | FOR_DIFF, "the relative tolerance (default: 1e-4)", "check: rtol"},
    {"--atol", "X", REAL, AT(atol), FOR_CHECK | FOR_DIFF,
     "the absolute tolerance (default: the rounding noise of each comparison)", "check: atol"},
    {"--jobs", "N", INTEGER, AT(jobs), FOR_CHECK, "models at once, sharing the threads and the memory", NULL, 1,
     MAX_THREADS},
    {"--timeout", "SECONDS", REAL, AT(timeout), FOR_CHECK, "the time that one model may take"},
    {"--shard", "I/N|auto", STRING, AT(shard), COMPUTING, "takes one block of the rows or checks; -o may hold {shard}"},
    {"--emit", "values|graph", CHOICE, AT(emit), RESULTS, "computes the results, or writes the graph that does"},
    {"--name", "SCOPE", STRING, AT(name), FOR_GRAD, "the scope of an emitted graph's gradients (default: gradients)"},
    {"--aggregation", "add_n|tree|accumulate_n", CHOICE, AT(aggregation), FOR_GRAD,
     "how an emitted graph adds partial gradients"},
    {"--colocate", NULL, FLAG, AT(colocate), FOR_GRAD, "an emitted graph places each gradient with its forward node"},
    {"--gate", NULL, FLAG, AT(gate), FOR_GRAD, "an emitted graph finishes a node's gradients before using any"},
    {"--signature", "KEY", STRING, AT(signature), READING,
     "of a SavedModel (default: serving_default, or the only one)"},
    {"--tags", "TAGS", LIST, AT(tags), READING, "of a SavedModel's graph (default: serve, or the only one)"},
    {"--checkpoint", "PREFIX", STRING, AT(checkpoint), READING,
     "the variables' values, or none for their initializers (default: those beside the model)"},
    {"--nodes", NULL, FLAG, AT(nodes), FOR_INFO, "lists the tensors, or those that a glob after it matches"},
    {"--onnx", NULL, FLAG, AT(onnx), FOR_OPS, "lists ONNX's ops, instead of TensorFlow's"},
    {"-o", "FILE", STRING, AT(output), PRINTING, "writes here, and replaces FILE only on success"},
    {"-o", "OUT", STRING, AT(output), FOR_SAVE, "the new model: a file for a frozen graph, else a new or empty folder"},
    {"--format", FORMAT_WORDS, CHOICE, AT(format), RESULTS | FOR_INFO,
     "default: by FILE's extension, else text; for a graph the model's own format"},
    {"--format", "text|jsonl|junit", CHOICE, AT(report_format), FOR_CHECK | FOR_DIFF,
     "default: by FILE's extension, else text"},
    {"--over", "PICTURE", STRING, AT(over), RESULTS, "draws the heat map over this picture, at its size"},
    {"--repeat", "N", INTEGER, AT(repeat), RESULTS, "computes N times, and prints timings", NULL, 1, INT64_MAX},
    {"--profile", NULL, FLAG, AT(profile), RESULTS, "prints time and memory by node"},
    {"--dump", "graph|steps", CHOICE, AT(dump), RESULTS, "prints the graph, or the steps that compute it"},
    {"--config", "FILE", STRING, AT(config), READING | FOR_DIFF, "default: $GTAPE_CONFIG, else ./gtape.yaml"},
    {"--device", DEVICE_WORDS, DEVICE, AT(device), COMPUTING, "where to compute", "device"},
    {"--threads", "N", INTEGER, AT(threads), COMPUTING, "default: the cores that this process may use", "threads", 1,
     MAX_THREADS},
    {"--memory-limit", "SIZE", BYTE_SIZE, AT(memory_limit), COMPUTING | FOR_SAVE,
     "such as 8GiB (default: what the machine, cgroup and ulimit allow)", "memory_limit"},
    {"--max-iterations", "N", INTEGER, AT(max_iterations), COMPUTING,
     "iterations that one loop may take (default: 1000000)", "max_iterations", 1, INT32_MAX},
    {"--precision", "float64", CHOICE, AT(precision), COMPUTING, "computes a narrower graph in float64", "precision"},
    {"--tf32", NULL, FLAG, AT(tf32), RESULTS,
     "lets a GPU round the float32 factors of matmuls and convolutions to TF32", "tf32"},
    {"--seed", "N", INTEGER, AT(seed), COMPUTING | FOR_SAVE, "for random ops and random feeds (default: 0)", "seed",
     INT64_MIN, INT64_MAX},
    {"--help", NULL, FLAG, AT(help), READING | FOR_DIFF | FOR_OPS, "prints this"},
};

_Static_assert(LENGTH(table) <= 64, "Options.given has a bit for each option");
_Static_assert(sizeof(Format) == sizeof(int), "a choice is stored as an int");

int choice_number(const char *choices, const char *word) {
    for (int number = 1; *choices; number++) {
        const size_t length = strcspn(choices, "|");
        if (length == strlen(word) && strncasecmp(choices, word, length) == 0) {
            return number;
        }
        choices += length + (choices[length] == '|');
    }
    return 0;
}

/* An item ends at a comma outside square brackets, braces and JSON's strings. Round brackets may be part of a file's
 * name. */
static size_t item_length(const char *list) {
    const char *end = list;
    bool is_quoted = false;
    for (int depth = 0; *end && (*end != ',' || depth > 0 || is_quoted); end++) {
        if (is_quoted) {
            is_quoted = *end != '"';
            end += *end == '\\' && end[1];
        } else {
            is_quoted = *end == '"' && (depth > 0 || end == list || end[-1] == '=');
            depth += (*end == '[' || *end == '{') - (*end == ']' || *end == '}');
        }
    }
    return end - list;
}

static const char *without_end_spaces(Arena *arena, const char *start, size_t length) {
    while (length > 0 && start[length - 1] == ' ') {
        length--;
    }
    return substring(arena, start, length);
}

static void append_items(Arena *arena, Strings *list, const char *text, size_t (*length_of)(const char *list),
                         const char *label) {
    for (const char *start = text;; start++) {
        start += strspn(start, " ");
        const size_t length = length_of(start);
        if (length == 0) {
            fail(arena, "%s: '%s' has an empty item", label, text);
        }
        PUSH(arena, list, without_end_spaces(arena, start, length));
        start += length;
        if (!*start) {
            return;
        }
    }
}

/* The name of a file that exists is one item, whatever commas are in it. */
static bool is_one_file(const char *text) {
    const char *after_name = text + strcspn(text, "=,");
    return file_exists(text) || (*after_name == '=' && file_exists(after_name + 1));
}

static void append_list(Arena *arena, Strings *list, const char *text, const char *label) {
    if (is_one_file(text)) {
        PUSH(arena, list, formatted(arena, "%s", text + strspn(text, " ")));
    } else {
        append_items(arena, list, text, item_length, label);
    }
}

/* Plain text, as in "text=dull, slow", goes on up to the next feed. Returns 0 if the first feed is anything else. */
static size_t text_feed_length(Arena *arena, const char *list) {
    const char *end = list + item_length(list);
    const char *equals = memchr(list, '=', end - list);
    const char *value = equals ? equals + 1 : list;
    if (*value == ',' || !is_plain_text(arena, without_end_spaces(arena, value, end - value))) {
        return 0;
    }
    for (; *end; end += 1 + item_length(end + 1)) {
        const char *item = substring(arena, end + 1, item_length(end + 1));
        if (strchr(item, '=') || file_exists(item + strspn(item, " "))) {
            break;
        }
    }
    return end - list;
}

static void append_feeds(Arena *arena, Strings *list, const char *text, const char *label) {
    for (const char *start = text;; start++) {
        start += strspn(start, " ");
        const char *item = substring(arena, start, item_length(start));
        if (!*item) {
            fail(arena, "%s: '%s' has an empty item", label, text);
        }
        const size_t length = text_feed_length(arena, start);
        if (length > 0) {
            PUSH(arena, list, substring(arena, start, length));
        } else {
            append_list(arena, list, item, label);
        }
        start += length ? length : strlen(item);
        if (!*start) {
            return;
        }
    }
}

static int64_t parse_byte_size(Arena *arena, const char *text, const char *label) {
    char *unit = NULL;
    const double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    const int power = choice_number("K|M|G|T|P", substring(arena, unit, *unit != '\0'));
    const char *suffix = unit + (power > 0);
    const double bytes = number * pow(strcasecmp(suffix, "B") == 0 ? 1000 : 1024, power);
    if (!isdigit((uint8_t)*text) || (*suffix && !choice_number(power ? "B|iB|i" : "B", suffix)) ||
        !(bytes >= 1 && bytes < 0x1p62)) {
        fail(arena, "%s: '%s' is not a size such as 512MiB or 8GB", label, text);
    }
    return (int64_t)bytes;
}

static double parse_amount(Arena *arena, const char *text, const char *label) {
    char *end = NULL;
    const double number = strtod(text, &end);
    if (end == text || *end || !isfinite(number) || number < 0) {
        fail(arena, "%s must be a finite number that is not negative, and is '%s'", label, text);
    }
    return number;
}

/* People write large numbers as 1e6 and 1_000_000 too. */
static int64_t parse_whole(Arena *arena, const Option *option, const char *text, const char *label) {
    Text plain = {.arena = arena};
    for (const char *c = text; *c; c++) {
        text_append(&plain, c, *c != '_' || c == text);
    }
    const TypedNumber reading = real_read(text_string(&plain));
    const long double number = reading.number.real;
    if (!reading.type || reading.type == TYPE_BOOL || number != floorl(number)) {
        fail(arena, "%s: '%s' is not a whole number", label, text);
    }
    if (number < option->lowest || number > option->highest) {
        fail(arena, "%s: %s is not between %" PRId64 " and %" PRId64, label, text, option->lowest, option->highest);
    }
    return (int64_t)number;
}

static bool is_infinity(const char *text) {
    return real_read(text).number.real == INFINITY;
}

static int parse_choice(Arena *arena, const Option *option, const char *text, const char *label) {
    const int number = choice_number(option->argument, text);
    if (!number) {
        fail(arena, "%s: '%s' is not one of %s", label, text, option->argument);
    }
    return number;
}

static bool parse_truth(Arena *arena, const char *text, const char *label) {
    if (!choice_number("true|yes|on|false|no|off", text)) {
        fail(arena, "%s: '%s' is not true or false", label, text);
    }
    return choice_number("true|yes|on", text);
}

/* Says what an option takes in a configuration or a suite, where a flag has a value too. */
static const char *value_words(const Option *option) {
    return option->kind == FLAG ? "true or false" : option->argument;
}

static void set_option(Arena *arena, Options *options, const Option *option, const char *text, const char *label) {
    void *field = (char *)options + option->field;
    int64_t *number = field;
    switch (option->kind) {
    case FLAG:
        *(bool *)field = parse_truth(arena, text, label);
        break;
    case STRING:
        if (!*text) {
            fail(arena, "%s: the %s is empty", label, option->argument);
        }
        *(const char **)field = text;
        break;
    case LIST:
        (option->field == AT(feeds) && !is_one_file(text) ? append_feeds : append_list)(arena, field, text, label);
        break;
    case EXPRESSIONS:
        append_items(arena, field, text, expression_length, label);
        break;
    case CHOICE:
        *(int *)field = parse_choice(arena, option, text, label);
        break;
    case DEVICE:
        *(DeviceChoice *)field = device_named(arena, text, label);
        break;
    case BYTE_SIZE:
        *number = is_infinity(text) ? system_memory() : parse_byte_size(arena, text, label);
        break;
    case REAL:
        *(double *)field = option->field == AT(timeout) && is_infinity(text) ? 0 : parse_amount(arena, text, label);
        break;
    case INTEGER:
        *number = option->field == AT(max_iterations) && is_infinity(text) ? option->highest
                                                                           : parse_whole(arena, option, text, label);
        break;
    }
}

static const Option *find_option(Arena *arena, CommandSet command, const char *name) {
    Strings names = {0};
    bool is_for_another = false;
    for (const Option *option = table; option < table + LENGTH(table); option++) {
        const bool matches = str_equal(option->name, str_equal(name, "-h") ? "--help" : name);
        if (option->commands & command) {
            if (matches) {
                return option;
            }
            PUSH(arena, &names, option->name);
        }
        is_for_another |= matches;
    }
    if (is_for_another) {
        fail(arena, "this command does not take %s; see its --help", name);
    }
    const char *near = suggestion(arena, name, &names);
    fail(arena, "there is no option %s%s", name, *near ? near : "; see --help");
}

/* Returns the value of an option, which follows an equals sign or else is the next argument. */
static const char *option_value(Arena *arena, const Option *option, const char *equals, const char *next) {
    if (option->kind == FLAG ? equals != NULL : !equals && starts_with(next, "--")) {
        fail(arena, "%s takes %s", option->name, option->argument ? option->argument : "no value");
    }
    return equals ? equals + 1 : option->kind == FLAG ? "true" : next;
}

Options options_parse(Arena *arena, CommandSet command, int count, char *const *arguments) {
    Options options = {.shard_number = 1, .shard_count = 1, .rtol = DEFAULT_RTOL, .atol = NAN, .noise = NAN};
    /* The glob of --nodes becomes the operand after MODEL, wherever it is written. */
    const char *glob = NULL;
    bool takes_options = true;
    for (int i = 0; i < count; i++) {
        const char *argument = arguments[i];
        if (takes_options && str_equal(argument, "--")) {
            takes_options = false;
            continue;
        }
        if (!takes_options || argument[0] != '-' || !argument[1]) {
            PUSH(arena, &options.operands, argument);
            continue;
        }
        const char *equals = strchr(argument, '=');
        const char *next = i + 1 < count ? arguments[i + 1] : "--";
        const Option *option = find_option(arena, command, substring(arena, argument, strcspn(argument, "=")));
        if (option->field == AT(nodes) && (equals || *next != '-')) {
            options.nodes = true;
            glob = equals ? equals + 1 : arguments[++i];
        } else {
            set_option(arena, &options, option, option_value(arena, option, equals, next), option->name);
            i += option->kind != FLAG && !equals;
        }
        options.given |= UINT64_C(1) << (option - table);
    }
    if (glob) {
        PUSH(arena, &options.operands, glob);
    }
    return options;
}

static _Noreturn void fail_for_key(Arena *arena, const char *key, const Strings *keys, const char *place) {
    const char *near = suggestion(arena, key, keys);
    fail(arena, "%s: there is no key '%s'%s", place, key,
         *near ? near : formatted(arena, "; the keys are %s", joined(arena, keys, keys->count)));
}

void options_configure(Arena *arena, Options *options, const char *key, const char *value, const char *place) {
    Strings keys = {0};
    for (const Option *option = table; option < table + LENGTH(table); option++) {
        if (option->key && str_equal(option->key, key)) {
            if (!value) {
                fail(arena, "%s: %s takes one value: %s", place, key, value_words(option));
            }
            if (*value && !(options->given >> (option - table) & 1)) {
                set_option(arena, options, option, value, formatted(arena, "%s: %s", place, key));
            }
            return;
        }
        if (option->key && !strchr(option->key, ':')) {
            PUSH(arena, &keys, option->key);
        }
    }
    PUSH(arena, &keys, "check");
    PUSH(arena, &keys, "gradients");
    fail_for_key(arena, key, &keys, place);
}

/* A suite may set any option of `gtape check` for one check, except those that concern the whole batch. */
static bool is_for_one_check(const Option *option) {
    return option->commands & FOR_CHECK &&
           !choice_number("--jobs|--shard|-o|--format|--config|--device|--help", option->name);
}

static void replace_option(Arena *arena, Options *options, const Option *option, const Strings *values,
                           const char *label) {
    void *field = (char *)options + option->field;
    if (option->kind == LIST || option->kind == EXPRESSIONS) {
        *(Strings *)field = (Strings){0};
    } else if (values->count != 1) {
        fail(arena, "%s takes one value: %s", label, value_words(option));
    }
    for (int i = 0; i < values->count; i++) {
        set_option(arena, options, option, values->items[i], label);
    }
}

void options_set_for_check(Arena *arena, Options *options, const char *key, const Strings *values, const char *place) {
    char *name = formatted(arena, "--%s", key);
    for (char *c = name; (c = strchr(c, '_'));) {
        *c = '-';
    }
    Strings keys = {0};
    PUSH(arena, &keys, "model");
    for (const Option *option = table; option < table + LENGTH(table); option++) {
        if (is_for_one_check(option) && str_equal(option->name, name)) {
            if (values) {
                replace_option(arena, options, option, values, formatted(arena, "%s: %s", place, key));
            }
            return;
        }
        if (is_for_one_check(option)) {
            PUSH(arena, &keys, option->name + strlen("--"));
        }
    }
    fail_for_key(arena, key, &keys, place);
}

void options_print_help(Sink *sink, CommandSet command) {
    enum { COLUMN = 36 };
    for (const Option *option = table; option < table + LENGTH(table); option++) {
        if (option->commands & command) {
            const int room = COLUMN - (int)strlen(option->name);
            sink_print(sink, "  %s %-*s %s\n", option->name, room, option->argument ? option->argument : "",
                       option->help);
        }
    }
}
