#include "cmd/gtape/crew.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* These count the bytes that follow the text of a report, as worker.h describes them. */
enum { BYTES_TO_ENDING = 2, BYTES_TO_READY = 3 };

/* The place of one worker. */
typedef struct CrewMember {
    pid_t process; /* It is 0 while the place is vacant. */
    int channel;
    CrewJob *job; /* It is NULL while the worker is idle. */
    Text answer;
} CrewMember;

struct Crew {
    Arena *arena;
    const WorkerSetup *setup;
    CrewMember *members;
    struct pollfd *channels; /* There is one for each member. */
    int size;
    int busy_count;
};

static void dismiss_with_arena(void *crew) {
    crew_dismiss(crew);
}

Crew *crew_new(Arena *arena, const WorkerSetup *setup, int size) {
    Crew *crew = NEW(arena, Crew);
    *crew = (Crew){arena, setup, NEW_ARRAY(arena, CrewMember, size), NEW_ARRAY(arena, struct pollfd, size), size};
    arena_defer(arena, dismiss_with_arena, crew);
    return crew;
}

int crew_busy_count(const Crew *crew) {
    return crew->busy_count;
}

static void die_with(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) { /* It died before the request was made. */
        raise(SIGKILL);
    }
}

/* Returns 0, or else the number of the error. */
static int start_worker(const Crew *crew, CrewMember *member) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return errno;
    }
    const pid_t parent = getpid();
    const pid_t process = fork();
    const int error = process < 0 ? errno : 0;
    if (process == 0) {
        die_with(parent);
        close(ends[0]);
        worker_serve(crew->setup, ends[1]);
    }
    close(ends[1]);
    if (error) {
        close(ends[0]);
    } else {
        *member = (CrewMember){process, ends[0]};
    }
    return error;
}

/* Waits for a worker that is ending, and returns the signal that ended it, or 0. */
static int reap(CrewMember *member) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(member->process, &status, 0));
    close(member->channel);
    member->process = 0;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static bool send_assignment(const CrewMember *member, const CrewJob *job) {
    return TEMP_FAILURE_RETRY(send(member->channel, &job->assignment, sizeof(CheckAssignment), MSG_NOSIGNAL)) ==
           sizeof(CheckAssignment);
}

/* Prefers an idle worker to a vacant place. */
static CrewMember *free_member(const Crew *crew) {
    CrewMember *chosen = NULL;
    for (CrewMember *member = crew->members; member < crew->members + crew->size; member++) {
        if (!member->job && (!chosen || member->process)) {
            chosen = member;
        }
    }
    return chosen;
}

/* A worker that died while it was idle is replaced, since the model is not to blame. */
void crew_assign(Crew *crew, CrewJob *job) {
    CrewMember *member = free_member(crew);
    if (member->process && !send_assignment(member, job)) {
        kill(member->process, SIGKILL);
        reap(member);
    }
    if (!member->process) {
        const int error = start_worker(crew, member);
        if (error) {
            fail(crew->arena, "cannot start a process for %s: %s", job->assignment.task->model, strerror(error));
        }
        if (!send_assignment(member, job)) {
            kill(member->process, SIGKILL);
        }
    }
    job->is_done = false;
    member->job = job;
    member->answer = (Text){.arena = crew->arena};
    crew->busy_count++;
}

static size_t bytes_after_report(const Text *answer) {
    return answer->size ? answer->size - strnlen(answer->data, answer->size) : 0;
}

/* An answer stands even if its worker died afterwards. */
static void complete_job(Crew *crew, CrewMember *member, int fatal_signal) {
    CrewJob *job = member->job;
    if (bytes_after_report(&member->answer) >= BYTES_TO_ENDING) {
        const char *report = member->answer.data;
        *job = (CrewJob){job->assignment, true, (CheckEnding)report[strlen(report) + 1], report};
    } else {
        *job = (CrewJob){job->assignment, true, ENDED_UNREPORTED, .fatal_signal = fatal_signal};
    }
    member->job = NULL;
    crew->busy_count--;
}

static void hear(Crew *crew, CrewMember *member) {
    char chunk[BUFSIZ];
    const ssize_t size = TEMP_FAILURE_RETRY(read(member->channel, chunk, sizeof chunk));
    if (size <= 0) {
        complete_job(crew, member, reap(member));
        return;
    }
    text_append(&member->answer, chunk, size);
    if (bytes_after_report(&member->answer) >= BYTES_TO_READY) {
        complete_job(crew, member, 0);
    }
}

void crew_listen(Crew *crew) {
    for (int i = 0; i < crew->size; i++) {
        crew->channels[i] = (struct pollfd){crew->members[i].job ? crew->members[i].channel : -1, POLLIN};
    }
    if (TEMP_FAILURE_RETRY(poll(crew->channels, crew->size, -1)) < 0) {
        fail(crew->arena, "lost track of a check: %s", strerror(errno));
    }
    for (int i = 0; i < crew->size; i++) {
        if (crew->channels[i].revents) {
            hear(crew, &crew->members[i]);
        }
    }
}

/* All are killed before any is awaited, since the driver takes a while to close each one's GPU. */
void crew_dismiss(Crew *crew) {
    for (int i = 0; i < crew->size; i++) {
        if (crew->members[i].process) {
            kill(crew->members[i].process, SIGKILL);
        }
    }
    for (int i = 0; i < crew->size; i++) {
        if (crew->members[i].process) {
            reap(&crew->members[i]);
        }
    }
}
