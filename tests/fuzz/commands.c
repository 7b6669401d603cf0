/* Runs the subcommands on fuzzed models, and discards their output. */
#include "cmd/gtape/check.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/guards.h"
#include "tests/fuzz/recipe.h"

void no_note(const char *format, ...) WRAPPER_OF(note);

void no_note(const char *format, ...) {
}

static void check_alone(const Invocation *call) {
    check_model(call, call->options->operands.items[0], NULL);
}

typedef struct CommandLine {
    CommandSet set;
    void (*run)(const Invocation *call);
    const char *options;
} CommandLine;

static const CommandLine lines[] = {
    {FOR_CHECK, check_alone, ""},
    {FOR_CHECK, check_alone, "--wrt * --require finite,numeric,nonzero,connected"},
    {FOR_CHECK, check_alone, "--wrt n1,n3 --order 2 --ieee"},
    {FOR_INFO, command_info, "--format json"},
    {FOR_INFO, command_info, "--nodes"},
    {FOR_RUN, command_run, "--format json --precision float64"},
    {FOR_RUN, command_run, "--check-numerics"},
    {FOR_GRAD, command_grad, "--wrt * --format pbtxt --gate --colocate"},
    {FOR_GRAD, command_grad, "--wrt * --check-numerics --format npz"},
    {FOR_GRAD, command_grad, "--wrt * --jvp n1=ones --format json"},
};

typedef struct CommandAttempt {
    Arena *arena;
    const CommandLine *line;
    const char *path;
} CommandAttempt;

static void run_command(void *argument) {
    const CommandAttempt *c = argument;
    const Strings words = words_of(c->arena, formatted(c->arena, "%s %s", c->path, c->line->options));
    const Options options = options_parse(c->arena, c->line->set, words.count, (char *const *)words.items);
    c->line->run(&(Invocation){c->arena, &options, guarded_catalog(c->arena), sink_open(c->arena, "/dev/null"),
                               &(Outcome){EXIT_FINE, EXIT_NO_ANSWER}});
}

void exercise_command(Arena *arena, const char *path, Bytes input) {
    Dice dice = {0};
    for (size_t i = 0; i < input.size; i++) {
        dice.state = 31 * dice.state + input.data[i];
    }
    CommandAttempt command = {arena_child(arena), &PICK(&dice, lines), path};
    attempt(arena_context(arena), run_command, &command);
    arena_context(arena)->iteration = 0;
    arena_free(command.arena);
}
