#include "cmd/gtape/scheduler.h"

#include "base/text.h"
#include "cmd/gtape/notes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define ADVICE "; use --shard I/N"

static const Rank ALONE = {0, 1};

/* Returns an environment variable, or "" if it is not set. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static bool is_set(const char *name) {
    return *variable(name);
}

static int64_t read_number(Arena *arena, const char *name) {
    int64_t number = 0;
    if (!parse_integer(variable(name), &number) || number < 0 || number > INT32_MAX) {
        fail(arena, "--shard auto: %s should be a whole number, and is %s" ADVICE, name,
             is_set(name) ? variable(name) : "not set");
    }
    return number;
}

static Rank read_rank(Arena *arena, const char *index, const char *count) {
    const Rank rank = {read_number(arena, index), read_number(arena, count)};
    if (rank.index >= rank.count) {
        fail(arena, "--shard auto: %s is %" PRId64 ", and %s only %" PRId64 ADVICE, index, rank.index, count,
             rank.count);
    }
    return rank;
}

/* A job that is submitted from a step keeps the step's variables, but is told afresh which tasks share its node. */
static bool has_inherited_step(void) {
    return str_equal(variable("SLURM_GTIDS"), "0") && strtol(variable("SLURM_STEP_TASKS_PER_NODE"), NULL, 10) > 1;
}

/* Under `srun --pty` only the first task has the terminal, and what is typed there runs in no other. */
static Rank step_rank(Arena *arena) {
    const Rank rank =
        read_rank(arena, "SLURM_PROCID", is_set("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS");
    if (rank.count > 1 && is_set("SLURM_PTY_PORT") && (isatty(STDIN_FILENO) || isatty(STDERR_FILENO))) {
        fail(arena, "--shard auto: this is the terminal of srun --pty, whose other tasks may not run gtape; start it "
                    "with srun, or use --shard I/N");
    }
    return rank;
}

/* A batch script, and the shell of salloc, get the rank 0 and the job's number of tasks, though no other rank runs. */
static bool is_in_slurm_step(Arena *arena) {
    const char *step = variable(is_set("SLURM_STEP_ID") ? "SLURM_STEP_ID" : "SLURM_STEPID");
    int64_t number = 0;
    if (!is_set("SLURM_PROCID") || has_inherited_step()) {
        return false;
    }
    if (*step) { /* Steps that srun did not start have numbers just below 2^32. */
        return parse_integer(step, &number) && number >= 0 && number <= INT32_MAX;
    }
    const bool is_in_job =
        is_set("SLURM_JOB_ID") || is_set("SLURM_JOBID") || str_equal(variable("ENVIRONMENT"), "BATCH");
    return !is_in_job || read_number(arena, "SLURM_PROCID") > 0;
}

/* MPI comes before Slurm: ranks that mpirun starts inside a job all inherit the job's own variables. */
static Rank launched_rank(Arena *arena) {
    if (is_set("OMPI_COMM_WORLD_RANK")) {
        return read_rank(arena, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
    }
    if (is_set("PMI_RANK") && is_set("PMI_SIZE")) {
        return read_rank(arena, "PMI_RANK", "PMI_SIZE");
    }
    if (is_in_slurm_step(arena)) {
        return step_rank(arena);
    }
    if (is_set("PMI_RANK") || is_set("PMIX_RANK")) {
        fail(arena, "--shard auto: the launcher gives a rank, and no PMI_SIZE to say of how many" ADVICE);
    }
    if (is_set("SLURM_ARRAY_TASK_ID")) {
        return ALONE;
    }
    if (!is_set("SLURM_JOB_ID") && !is_set("SLURM_PROCID")) {
        fail(arena, "--shard auto: no Slurm, Open MPI or PMI has given this process a rank" ADVICE);
    }
    note("--shard auto: this process is in no step of its Slurm job, so it does all the work; srun would share it out");
    return ALONE;
}

/* A task is told only the ends of its array, so it can find its place only if the indices are evenly spaced. */
static Rank array_rank(Arena *arena) {
    const int64_t first = read_number(arena, "SLURM_ARRAY_TASK_MIN");
    const int64_t span = read_number(arena, "SLURM_ARRAY_TASK_MAX") - first;
    const int64_t offset = read_number(arena, "SLURM_ARRAY_TASK_ID") - first;
    const int64_t count = read_number(arena, "SLURM_ARRAY_TASK_COUNT");
    const int64_t step = is_set("SLURM_ARRAY_TASK_STEP") ? max_i64(read_number(arena, "SLURM_ARRAY_TASK_STEP"), 1) : 1;
    if (offset < 0 || offset > span || offset % step != 0 || span / step + 1 != count) {
        fail(arena,
             "--shard auto: the %" PRId64 " indices of this Slurm array do not run from %" PRId64 " to %" PRId64
             " in steps of %" PRId64 "; give sbatch one range, such as --array=1-%" PRId64 ", or use --shard I/N",
             count, first, first + span, step, count);
    }
    return (Rank){offset / step, count};
}

Rank scheduled_rank(Arena *arena) {
    const Rank task = is_set("SLURM_ARRAY_TASK_ID") ? array_rank(arena) : ALONE;
    const Rank process = launched_rank(arena);
    return (Rank){task.index * process.count + process.index, task.count * process.count};
}
