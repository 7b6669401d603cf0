/* Runs each check in a process of its own, so that one that is broken, endless or too large stops no other. */
#include "cmd/gtape/check.h"
#include "cmd/gtape/config.h"
#include "cmd/gtape/device.h"
#include "cmd/gtape/progress.h"
#include "cmd/gtape/shard.h"
#include "cmd/gtape/survey.h"
#include "io/watch.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* A worker exits with the Status of its check, or else with one of these. */
enum {
    EXIT_SHARE_TOO_SMALL = STATUS_COUNT, /* Its share of the memory was too small, so it will be run again alone. */
    EXIT_OUT_OF_MEMORY,                  /* It had no memory to finish its report. */
    EXIT_UNREPORTED,                     /* It could not finish its report for another reason. */
};

typedef struct CheckWorker {
    const CheckTask *task;
    ReportGroup group;
    int sharers;     /* This many workers share the threads and the memory. */
    pid_t process;   /* It is 0 once the process has ended. */
    int file;        /* The worker writes its report to this file, which is in memory. */
    int wait_status; /* The status that `wait` gave. */
    Text report;
} CheckWorker;

typedef struct Batch {
    const Invocation *call;
    Report report;
    CheckWorker *workers;
    int count;
    int jobs;
    int started;
    int running;
    DeviceChoice device;
} Batch;

static Status report_error(const Report *report, ReportGroup model, const char *reason) {
    note("%s", reason);
    return report_group(report, model, &(ReportLines){&(ReportLine){NULL, {STATUS_ERROR, reason}}, 1, 1});
}

/* This is the state of a worker inside its own process. */
typedef struct WorkerProcess {
    const CheckWorker *worker;
    Invocation call;
    Report report;
    ReportLines lines;
    int status;
} WorkerProcess;

static void run_check(void *argument) {
    WorkerProcess *child = argument;
    Settings *settings = &arena_context(child->call.arena)->settings;
    apply_settings(child->call.arena, child->call.options);
    settings->threads = (int)max_i64(settings->threads / child->worker->sharers, 1);
    settings->memory_limit /= child->worker->sharers;
    child->lines = check_model(&child->call, child->worker->task->model);
}

static void check_and_report(void *argument) {
    WorkerProcess *child = argument;
    Context *context = arena_context(child->call.arena);
    const ReportGroup model = child->worker->group;
    child->report.sink = sink_open(child->call.arena, "-");
    const bool has_finished = attempt(context, run_check, child);
    const bool has_changed = report_changed_file(context);
    context->watch = NULL; /* The report must be written even if a file has changed. */
    if (has_finished && !has_changed) {
        child->status = (int)report_group(&child->report, model, &child->lines);
    } else if (child->worker->sharers > 1 && lacked_memory(context)) {
        child->status = EXIT_SHARE_TOO_SMALL;
    } else {
        child->status = (int)report_error(&child->report, model, context->message);
    }
    sink_commit(child->report.sink);
}

static _Noreturn void work(const Batch *batch, const CheckWorker *worker) {
    const double timeout = fmin(worker->task->options->timeout, INT32_MAX);
    const int64_t microseconds = (int64_t)ceil(timeout * 1e6);
    WorkerProcess child = {worker, *batch->call, batch->report, .status = STATUS_ERROR};
    Options options = *worker->task->options;
    options.device = batch->device;
    child.call.options = &options;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(worker->file, STDOUT_FILENO);
    signal(SIGALRM, SIG_DFL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {microseconds / 1000000, microseconds % 1000000}}, NULL);
    note_about(worker->task->model);
    Context *context = arena_context(child.call.arena);
    if (!attempt(context, check_and_report, &child)) {
        _exit(lacked_memory(context) ? EXIT_OUT_OF_MEMORY : EXIT_UNREPORTED);
    }
    _exit(child.status);
}

static void close_report(void *resource) {
    const CheckWorker *worker = resource;
    if (worker->file > 0) {
        close(worker->file);
    }
}

static void start(Batch *batch, CheckWorker *worker, int sharers) {
    worker->sharers = sharers;
    worker->file = memfd_create("report", MFD_CLOEXEC);
    worker->process = worker->file < 0 ? -1 : fork();
    if (worker->process < 0) {
        fail(batch->call->arena, "cannot start a process for %s: %s", worker->task->model, strerror(errno));
    }
    if (worker->process == 0) {
        work(batch, worker);
    }
    batch->running++;
}

static void collect(Batch *batch, CheckWorker *worker, int wait_status) {
    char chunk[BUFSIZ];
    Text report = {.arena = batch->call->arena};
    for (ssize_t size = 0; (size = pread(worker->file, chunk, sizeof chunk, (off_t)report.size)) > 0;) {
        text_append(&report, chunk, size);
    }
    close(worker->file);
    *worker = (CheckWorker){worker->task, worker->group, .wait_status = wait_status, .report = report};
    batch->running--;
}

static void await_one(Batch *batch) {
    int wait_status = 0;
    const pid_t process = wait(&wait_status);
    if (process < 0 && errno != EINTR) {
        fail(batch->call->arena, "lost track of a check: %s", strerror(errno));
    }
    for (int i = batch->started - 1; i >= 0; i--) {
        if (batch->workers[i].process == process) {
            collect(batch, &batch->workers[i], wait_status);
            return;
        }
    }
}

/* Waits for one worker, and keeps the later ones going meanwhile. If its share of the memory was too small, it is run
 * again once all others have ended. */
static void finish(Batch *batch, CheckWorker *worker) {
    while (worker >= batch->workers + batch->started || worker->process) {
        if (batch->started < batch->count && batch->running < batch->jobs) {
            start(batch, &batch->workers[batch->started++], batch->jobs);
        } else {
            await_one(batch);
        }
    }
    if (WIFEXITED(worker->wait_status) && WEXITSTATUS(worker->wait_status) == EXIT_SHARE_TOO_SMALL) {
        while (batch->running > 0) {
            await_one(batch);
        }
        for (start(batch, worker, 1); worker->process;) {
            await_one(batch);
        }
    }
}

static Status publish(const Batch *batch, const CheckWorker *worker) {
    Arena *arena = batch->call->arena;
    if (WIFEXITED(worker->wait_status) && WEXITSTATUS(worker->wait_status) < STATUS_COUNT && worker->report.size > 0) {
        sink_write(batch->report.sink, worker->report.data, worker->report.size);
        return (Status)WEXITSTATUS(worker->wait_status);
    }
    const int cause = WIFSIGNALED(worker->wait_status) ? WTERMSIG(worker->wait_status) : 0;
    const bool lacked_room = WIFEXITED(worker->wait_status) && WEXITSTATUS(worker->wait_status) == EXIT_OUT_OF_MEMORY;
    const char *reason =
        lacked_room        ? "out of memory"
        : cause == SIGALRM ? formatted(arena, "it took longer than --timeout %g", worker->task->options->timeout)
        : cause == SIGKILL ? "its process was killed; the machine may have run out of memory"
                           : formatted(arena, "its process ended early: %s", cause ? strsignal(cause) : "no report");
    note_about(worker->task->model);
    report_error(&batch->report, worker->group, reason);
    note_about(NULL);
    return STATUS_ERROR;
}

/* A suite may check one model several times, and reports number those repeats. They are counted over all shards, whose
 * reports may be read together. */
static const ReportGroup *groups_of(Arena *arena, const CheckTasks *all) {
    ReportGroup *groups = NEW_ARRAY(arena, ReportGroup, all->count);
    HashMap latest = {0};
    for (int i = 0; i < all->count; i++) {
        const ReportGroup *before = hash_map_get(&latest, all->items[i].model);
        groups[i] = (ReportGroup){all->items[i].model, before ? before->repeat + 1 : 0};
        hash_map_put(arena, &latest, groups[i].name, &groups[i]);
    }
    return groups;
}

/* `counts` has the number of models with each status. */
static ExitStatus conclude(const Report *report, const int counts[STATUS_COUNT]) {
    report_end(report);
    if (report->style == REPORT_TEXT) {
        sink_print(report->sink, "models: %d passed, %d failed, %d with errors, %d undecided\n", counts[STATUS_PASS],
                   counts[STATUS_FAIL], counts[STATUS_ERROR], counts[STATUS_UNDECIDED]);
    }
    if (counts[STATUS_FAIL] && !counts[STATUS_ERROR]) {
        return EXIT_DIFFERENT;
    }
    return counts[STATUS_ERROR] || counts[STATUS_UNDECIDED] ? EXIT_NO_ANSWER : EXIT_FINE;
}

void command_check(const Invocation *call) {
    const CheckTasks all = list_checks(call);
    const ShardRange share = shard_range(call->options, all.count);
    const int count = (int)(share.end - share.first);
    Batch batch = {
        call,
        {call->arena, call->sink, report_style(call->options->report_format, call->options->output), "model", "wrt"},
        NEW_ARRAY(call->arena, CheckWorker, count),
        count,
        (int)clamp(call->options->jobs, 1, max_i64(count, 1))};
    const ReportGroup *groups = groups_of(call->arena, &all);
    for (int i = 0; i < count; i++) {
        batch.workers[i] = (CheckWorker){&all.items[share.first + i], groups[share.first + i]};
        arena_defer(call->arena, close_report, &batch.workers[i]);
    }
    Arena *meanwhile = arena_child(call->arena);
    Progress *progress = progress_start(meanwhile);
    int counts[STATUS_COUNT] = {0};
    signal(SIGCHLD, SIG_DFL); /* If the parent left this signal ignored, `wait` would get no status. */
    survey_rules(call, &all);
    batch.device = settled_device(call);
    report_begin(&batch.report);
    for (int i = 0; i < count; i++) {
        progress_set(progress, "model", i + 1, count);
        finish(&batch, &batch.workers[i]);
        counts[publish(&batch, &batch.workers[i])]++;
        progress_wipe(progress);
        sink_flush(call->sink);
    }
    arena_free(meanwhile);
    call->outcome->status = conclude(&batch.report, counts);
}
