/* Runs targets without libFuzzer, on inputs that depend on nothing but the arguments.
 *
 *   replay TARGET ROUNDS [FIRST]   the seeds, and then that many changed ones
 *   replay TARGET < FILE           each line as an input; prints what became of it
 *
 * Each input that ends in a fault is printed, and the rest still run. */
#include "kernels/cpu/cpu.h"
#include "tests/fuzz/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROOM = 1 << 16, SECONDS_FOR_AN_INPUT = 5 };

/* This state is shared with the child process that tries the inputs. */
typedef struct ReplayState {
    int64_t round;
    int64_t accepted;
    size_t size;
    uint8_t input[ROOM];
} ReplayState;

static const char *try_in_time(const FuzzTarget *target, Bytes input) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_FOR_AN_INPUT}, NULL);
    return target_try(target, input);
}

static void change_bytes(ReplayState *p, Dice *dice) {
    do {
        uint8_t *at = p->input + roll(dice, (int64_t)p->size);
        const int64_t way = roll(dice, 8);
        *at = way < 3 ? p->input[roll(dice, (int64_t)p->size)] : way < 6 ? *at + roll(dice, 5) - 2 : roll(dice, 256);
        p->size = roll(dice, 16) ? p->size : (size_t)(at + 1 - p->input);
    } while (roll(dice, 2));
}

/* Negative rounds are the seeds themselves. */
static void make_input(const FuzzTarget *target, ReplayState *p) {
    const Inputs seeds = target_seeds(target);
    const Bytes seed = seeds.items[(p->round + seeds.count) % seeds.count];
    p->size = (size_t)min_i64((int64_t)seed.size, ROOM);
    memcpy(p->input, seed.data, p->size);
    if (p->round < 0) {
        return;
    }
    Dice dice = {p->round};
    do {
        const size_t changed = target_mutate(target, p->input, p->size, ROOM, dice.state);
        p->size = changed ? changed : p->size;
        if (!changed && !target->needs_structure) {
            change_bytes(p, &dice);
        }
    } while (roll(&dice, 3) == 0);
}

static bool survives(const FuzzTarget *target, ReplayState *p, int64_t end) {
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        for (; p->round < end; p->round++) {
            make_input(target, p);
            p->accepted += !try_in_time(target, (Bytes){p->input, p->size});
        }
        _exit(EXIT_SUCCESS);
    }
    int ending = 0;
    if (child < 0 || waitpid(child, &ending, 0) < 0) {
        report_fault("cannot run a child");
    }
    if (ending != 0) {
        printf("%s, round %lld, %s: %.*s\n", target->name, (long long)p->round,
               WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "Failed", target->needs_structure ? (int)p->size : 0,
               (const char *)p->input);
    }
    return ending == 0;
}

/* A target that accepts nothing tests only its first refusal, so that fails too. */
static bool run_rounds(const FuzzTarget *target, int64_t first, int64_t end) {
    ReplayState *p = mmap(NULL, sizeof *p, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (p == MAP_FAILED) {
        report_fault("out of memory");
    }
    int faults = 0;
    for (p->round = first; !survives(target, p, end); p->round++) {
        faults++;
    }
    printf("%s: %lld inputs, %lld accepted, %d faults\n", target->name, (long long)(end - first),
           (long long)p->accepted, faults);
    return faults == 0 && p->accepted > 0;
}

static void run_lines(const FuzzTarget *target) {
    static char line[ROOM];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        printf("%s\n", line);
        fflush(stdout);
        const char *refusal = try_in_time(target, bytes_of(line));
        printf("    %s\n", refusal ? refusal : "accepted");
    }
}

int main(int count, char **arguments) {
    const FuzzTarget *target = count > 1 ? target_named(arguments[1]) : NULL;
    int64_t rounds = 0;
    int64_t first = 0;
    if (!target || (count > 2 && !parse_integer(arguments[2], &rounds)) ||
        (count > 3 && !parse_integer(arguments[3], &first))) {
        fputs("usage: replay TARGET [ROUNDS [FIRST]]\n", stderr);
        return EXIT_FAILURE;
    }
    cpu_prepare_environment();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (count == 2) {
        run_lines(target);
        return EXIT_SUCCESS;
    }
    const int seeds = target_seeds(target).count;
    return run_rounds(target, count > 3 ? first : -seeds, first + rounds) ? EXIT_SUCCESS : EXIT_FAILURE;
}
