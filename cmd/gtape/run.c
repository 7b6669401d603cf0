#include "cmd/gtape/results.h"

void command_run(const Invocation *call) {
    const Job job = job_open(call, open_model(call, call->options->operands.items[0]), JOB_RUNS, &(Strings){0});
    Part outputs = {0};
    for (int i = 0; i < job.outputs.count; i++) {
        PUSH(call->arena, &outputs.values, (Labelled){job.outputs.items[i].key, job.outputs.items[i].value});
    }
    write_results(&job, &(Parts){&outputs, 1, 1});
}
