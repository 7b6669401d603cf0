#include "cmd/gtape/worker.h"

#include "cmd/gtape/config.h"
#include "io/watch.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

/* A GPU keeps each kernel that it has loaded, so a worker ends once its arenas have grown by this much. */
enum { MOST_GROWTH_BYTES = 32 << 20 };

typedef struct Worker {
    const WorkerSetup *setup;
    int channel;
    Context *context;
    Context at_start;
    KeptDevice gpu;
} Worker;

/* The state of one assignment. */
typedef struct RunningCheck {
    Worker *worker;
    CheckAssignment assignment;
    Options options;
    Arena *arena;
    ReportLines lines;
    CheckEnding ending;
    bool spoils_worker; /* It ended in a way that the next model might suffer from. */
} RunningCheck;

Status report_model_error(const Report *report, ReportGroup model, const char *reason) {
    note("%s", reason);
    return report_group(report, model, &(ReportLines){&(ReportLine){NULL, {STATUS_ERROR, reason}}, 1, 1});
}

/* The process is ended after that time, or never if it is 0. */
static void set_time_limit(double seconds) {
    const int64_t microseconds = (int64_t)ceil(fmin(seconds, INT32_MAX) * 1e6);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {microseconds / 1000000, microseconds % 1000000}}, NULL);
}

static void run_check(void *argument) {
    RunningCheck *check = argument;
    Worker *worker = check->worker;
    Settings *settings = &worker->context->settings;
    apply_settings(check->arena, &check->options);
    settings->threads = (int)max_i64(settings->threads / check->assignment.sharers, 1);
    settings->memory_limit /= check->assignment.sharers;
    settings->allows_tf32 = false; /* The tolerances of a check assume true float32. */
    Invocation call = *worker->setup->call;
    call.arena = check->arena;
    call.options = &check->options;
    check->lines = check_model(&call, check->assignment.task->model,
                               call.options->device.kind == DEVICE_CUDA ? &worker->gpu : NULL);
}

static void check_and_report(void *argument) {
    RunningCheck *check = argument;
    Context *context = check->worker->context;
    Report report = check->worker->setup->report;
    report.arena = check->arena = arena_child(check->worker->setup->call->arena);
    report.sink = sink_open(check->arena, "-");
    set_time_limit(check->options.timeout);
    const bool has_finished = attempt(context, run_check, check);
    set_time_limit(0); /* The parent may be slow to take the report, which is no fault of the model. */
    const bool has_changed = report_changed_file(context);
    check->spoils_worker = has_changed || (!has_finished && context->failure != FAILURE_OF_WORK);
    context->watch = NULL; /* The report must be written even if a file has changed. */
    if (has_finished && !has_changed) {
        check->ending = (CheckEnding)report_group(&report, check->assignment.group, &check->lines);
    } else if (check->assignment.sharers > 1 && lacked_memory(context)) {
        check->ending = ENDED_SHARE_TOO_SMALL;
    } else {
        check->ending = (CheckEnding)report_model_error(&report, check->assignment.group, context->message);
    }
    sink_commit(report.sink);
}

static bool tell_parent(const Worker *worker, const uint8_t *bytes, ssize_t size) {
    return TEMP_FAILURE_RETRY(send(worker->channel, bytes, size, 0)) == size;
}

static bool carry_out(RunningCheck *check) {
    Worker *worker = check->worker;
    note_about(check->assignment.task->model);
    if (!attempt(worker->context, check_and_report, check)) {
        check->ending = lacked_memory(worker->context) ? ENDED_OUT_OF_MEMORY : ENDED_UNREPORTED;
        check->spoils_worker = true;
    }
    return tell_parent(worker, (uint8_t[]){0, check->ending}, 2);
}

/* A clean-up only warns of a failure, so this wait is what shows that the GPU broke down in one. */
static void release_model(void *argument) {
    const RunningCheck *check = argument;
    Device *gpu = check->worker->gpu.device;
    arena_free(check->arena);
    gpu->remote->wait(gpu);
}

/* Forgets all of a model but its kernels, and returns whether the worker is fit for another. */
static bool start_afresh(Worker *worker, RunningCheck *check) {
    set_time_limit(check->options.timeout);
    const bool is_gpu_sound = attempt(worker->context, release_model, check);
    set_time_limit(0);
    const int64_t arena_bytes = worker->context->arena_bytes;
    *worker->context = worker->at_start;
    worker->context->arena_bytes = arena_bytes;
    return is_gpu_sound && !watch_find_change(worker->context->watch) &&
           arena_bytes - worker->at_start.arena_bytes <= MOST_GROWTH_BYTES;
}

/* Returns whether the worker goes on. */
static bool serve_one(Worker *worker) {
    RunningCheck check = {worker};
    if (TEMP_FAILURE_RETRY(recv(worker->channel, &check.assignment, sizeof(CheckAssignment), MSG_WAITALL)) !=
        sizeof(CheckAssignment)) {
        return false;
    }
    check.options = *check.assignment.task->options;
    check.options.device = worker->setup->device;
    return carry_out(&check) && worker->gpu.device && !check.spoils_worker && start_afresh(worker, &check) &&
           tell_parent(worker, (uint8_t[]){WORKER_IS_READY}, 1);
}

void worker_serve(const WorkerSetup *setup, int channel) {
    Context *context = arena_context(setup->call->arena);
    Worker worker = {setup, channel, context, *context, {setup->call->arena}};
    dup2(channel, STDOUT_FILENO);
    signal(SIGALRM, SIG_DFL);
    while (serve_one(&worker)) {
    }
    _exit(0);
}
