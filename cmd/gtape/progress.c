#include "cmd/gtape/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct Progress {
    bool is_shown;
    pthread_t thread;
    pthread_mutex_t lock; /* It guards the fields that follow. */
    pthread_cond_t ending;
    bool has_ended;
    const char *unit;
    int64_t number;
    int64_t total;
};

/* Returns false if the work ends before the second does. */
static bool wait_a_second(Progress *progress) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    for (int status = 0; !progress->has_ended && status == 0;) {
        status = pthread_cond_timedwait(&progress->ending, &progress->lock, &deadline);
    }
    return !progress->has_ended;
}

static void *show(void *argument) {
    Progress *progress = argument;
    int64_t seconds = 0;
    pthread_mutex_lock(&progress->lock);
    while (wait_a_second(progress)) {
        fprintf(stderr, WIPE_LINE "gtape: computing for %" PRId64 " s", ++seconds);
        if (progress->total > 1) {
            fprintf(stderr, ", at %s %" PRId64 " of %" PRId64, progress->unit, progress->number, progress->total);
        }
    }
    pthread_mutex_unlock(&progress->lock);
    fputs(seconds ? WIPE_LINE : "", stderr);
    return NULL;
}

static void end(void *resource) {
    Progress *progress = resource;
    pthread_mutex_lock(&progress->lock);
    progress->has_ended = true;
    pthread_cond_signal(&progress->ending);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->thread, NULL);
}

Progress *progress_start(Arena *arena) {
    Progress *progress = NEW(arena, Progress);
    *progress = (Progress){.lock = PTHREAD_MUTEX_INITIALIZER, .ending = PTHREAD_COND_INITIALIZER};
    progress->is_shown = isatty(STDERR_FILENO) && pthread_create(&progress->thread, NULL, show, progress) == 0;
    if (progress->is_shown) {
        arena_defer(arena, end, progress);
    }
    return progress;
}

void progress_set(Progress *progress, const char *unit, int64_t number, int64_t total) {
    if (progress->is_shown) {
        pthread_mutex_lock(&progress->lock);
        progress->unit = unit;
        progress->number = number;
        progress->total = total;
        pthread_mutex_unlock(&progress->lock);
    }
}

void progress_wipe(const Progress *progress) {
    fputs(progress->is_shown ? WIPE_LINE : "", stderr);
}
