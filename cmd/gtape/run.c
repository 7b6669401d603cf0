/* `gtape run` computes a model's outputs. */
#include "cmd/gtape/request.h"
#include "cmd/gtape/results.h"

void command_run(const Invocation *call) {
    const Request request = request_from_options(call);
    write_values(call, session_build(call->arena, open_model(call, call->options->operands.items[0]), &request));
}
