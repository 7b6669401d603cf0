#include "cmd/gtape/survey.h"

#include "cmd/gtape/request.h"
#include "io/file.h"
#include "session/rules.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct RuleSurvey {
    const Invocation *call;
    const CheckTask *task; /* The check whose model is being looked at. */
    bool *is_found;        /* It has an entry for each rule, in memory that the processes share. */
    int count;
} RuleSurvey;

static void look_at_model(void *argument) {
    const RuleSurvey *s = argument;
    Invocation call = *s->call;
    call.options = s->task->options;
    const Model *model = open_model(&call, s->task->model);
    for (int i = 0; i < s->count; i++) {
        s->is_found[i] = s->is_found[i] || model_match_rule_key(model, call.options->rules.items[i].target).is_in_model;
    }
}

/* Opens the model in a process of its own, as a check does. Errors are ignored, since the model's own check will report
 * them. */
static void look_in_child(RuleSurvey *s) {
    const pid_t process = fork();
    if (process < 0) {
        fail(s->call->arena, "cannot start a process for %s: %s", s->task->model, strerror(errno));
    }
    if (process == 0) {
        Context *context = arena_context(s->call->arena);
        context->on_warning = NULL;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGALRM, SIG_DFL);
        alarm((unsigned)ceil(fmin(s->task->options->timeout, INT32_MAX)));
        attempt(context, look_at_model, s);
        _exit(0);
    }
    while (waitpid(process, NULL, 0) < 0 && errno == EINTR) {
    }
}

static void unmap_findings(void *resource) {
    const RuleSurvey *s = resource;
    munmap(s->is_found, s->count);
}

void survey_rules(const Invocation *call, const CheckTasks *tasks) {
    RuleSetting *rules = call->options->rules.items;
    const int count = call->options->rules.count;
    if (count == 0 || tasks->count < 2) {
        return;
    }
    RuleSurvey *s = CLONE(call->arena, RuleSurvey, (&(RuleSurvey){call, .count = count}));
    s->is_found = mmap(NULL, count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (s->is_found == MAP_FAILED) {
        fail_out_of_memory(call->arena);
    }
    arena_defer(call->arena, unmap_findings, s);
    for (int i = 0; i < count; i++) {
        s->is_found[i] = is_op_type(call->arena, call->catalog, rules[i].target);
    }
    for (int i = 0; i < tasks->count && memchr(s->is_found, false, count); i++) {
        s->task = &tasks->items[i];
        if (is_regular_file(s->task->model) || is_folder(s->task->model)) { /* A pipe can be read only once. */
            look_in_child(s);
        }
    }
    for (int i = 0; i < count; i++) {
        rules[i].is_in_batch = s->is_found[i];
    }
}
