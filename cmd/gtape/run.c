#include "cmd/gtape/results.h"

void command_run(const Invocation *call) {
    const Job job = job_open(call, open_model(call), false, false);
    LabelledValues results = {0};
    for (int i = 0; i < job.outputs.count; i++) {
        PUSH(call->arena, &results, (Labelled){job.outputs.items[i].key, job.outputs.items[i].value});
    }
    write_results(&job, &results);
}
