/* Has worker processes run the checks, so that one that is broken, endless or too large stops no other, and reports
 * them in order. */
#include "cmd/gtape/crew.h"
#include "cmd/gtape/device.h"
#include "cmd/gtape/progress.h"
#include "cmd/gtape/shard.h"
#include "cmd/gtape/survey.h"

#include <signal.h>

typedef struct Batch {
    WorkerSetup setup;
    Crew *crew;
    int crew_size;
    CrewJob *jobs;
    int count;
    int started;
} Batch;

/* Idle workers are dismissed too, since each holds some of the GPU's memory. */
static void run_alone(Crew *crew, CrewJob *job) {
    while (crew_busy_count(crew) > 0) {
        crew_listen(crew);
    }
    crew_dismiss(crew);
    job->assignment.sharers = 1;
    for (crew_assign(crew, job); !job->is_done;) {
        crew_listen(crew);
    }
}

/* Waits for one job, and keeps the later ones going meanwhile. */
static void finish(Batch *batch, CrewJob *job) {
    while (!job->is_done) {
        if (batch->started < batch->count && crew_busy_count(batch->crew) < batch->crew_size) {
            crew_assign(batch->crew, &batch->jobs[batch->started++]);
        } else {
            crew_listen(batch->crew);
        }
    }
    if (job->ending == ENDED_SHARE_TOO_SMALL) {
        run_alone(batch->crew, job);
    }
}

static const char *why_unreported(Arena *arena, const CrewJob *job) {
    if (job->ending == ENDED_OUT_OF_MEMORY) {
        return "out of memory";
    }
    switch (job->fatal_signal) {
    case 0:
        return "its process ended early: no report";
    case SIGALRM:
        return formatted(arena, "it took longer than --timeout %g", job->assignment.task->options->timeout);
    case SIGKILL:
        return "its process was killed; the machine may have run out of memory";
    default:
        return formatted(arena, "its process ended early: %s", strsignal(job->fatal_signal));
    }
}

static Status publish(const Report *report, const CrewJob *job) {
    if ((int)job->ending < STATUS_COUNT && *job->report) {
        sink_puts(report->sink, job->report);
        return (Status)job->ending;
    }
    note_about(job->assignment.task->model);
    report_model_error(report, job->assignment.group, why_unreported(report->arena, job));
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

/* Returns this shard's part of the checks, with none of them started. */
static Batch batch_of(const Invocation *call, const CheckTasks *all) {
    const ShardRange share = shard_range(call->options, all->count);
    const int count = (int)(share.end - share.first);
    const ReportStyle style = report_style(call->options->report_format, call->options->output);
    const Batch batch = {.setup = {call, {call->arena, call->sink, style, "model", "wrt"}},
                         .crew_size = (int)clamp(call->options->jobs, 1, max_i64(count, 1)),
                         .jobs = NEW_ARRAY(call->arena, CrewJob, count),
                         .count = count};
    const ReportGroup *groups = groups_of(call->arena, all);
    for (int i = 0; i < count; i++) {
        batch.jobs[i].assignment =
            (CheckAssignment){&all->items[share.first + i], groups[share.first + i], batch.crew_size};
    }
    return batch;
}

void command_check(const Invocation *call) {
    const CheckTasks all = list_checks(call);
    Batch batch = batch_of(call, &all);
    const Report *report = &batch.setup.report;
    Arena *meanwhile = arena_child(call->arena);
    Progress *progress = progress_start(meanwhile);
    int counts[STATUS_COUNT] = {0};
    signal(SIGCHLD, SIG_DFL); /* If the parent left this signal ignored, `wait` would get no status. */
    survey_rules(call, &all);
    batch.setup.device = settled_device(call);
    batch.crew = crew_new(meanwhile, &batch.setup, batch.crew_size);
    report_begin(report);
    for (int i = 0; i < batch.count; i++) {
        progress_set(progress, "model", i + 1, batch.count);
        finish(&batch, &batch.jobs[i]);
        counts[publish(report, &batch.jobs[i])]++;
        progress_wipe(progress);
        sink_flush(call->sink);
    }
    arena_free(meanwhile);
    call->outcome->status = conclude(report, counts);
}
