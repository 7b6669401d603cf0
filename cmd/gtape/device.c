#include "cmd/gtape/device.h"

#include "cmd/gtape/observer.h"
#include "session/device.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

static void report_by_exit(void *argument) {
    const Invocation *call = argument;
    const Observer observer = observer_for(call);
    _exit(open_chosen_device(call->arena, call->options->device, &observer)->remote ? DEVICE_CUDA : DEVICE_CPU);
}

DeviceChoice settled_device(const Invocation *call) {
    Arena *arena = call->arena;
    if (call->options->device.kind != DEVICE_AUTO) {
        return call->options->device;
    }
    const pid_t process = fork();
    if (process == 0) {
        attempt(arena_context(arena), report_by_exit, (void *)call);
        _exit(DEVICE_AUTO);
    }
    int ending = 0;
    if (process < 0 || TEMP_FAILURE_RETRY(waitpid(process, &ending, 0)) < 0 || !WIFEXITED(ending) ||
        WEXITSTATUS(ending) == DEVICE_AUTO) {
        fail(arena, "device: auto could not find out whether there is a GPU; choose cpu or cuda");
    }
    return (DeviceChoice){(DeviceKind)WEXITSTATUS(ending)};
}
