#include "cmd/gtape/device.h"

#include "cmd/gtape/notes.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

Device *open_chosen_device(Arena *arena, DeviceChoice choice) {
    Device *device = device_open(arena, choice);
    if (choice.kind == DEVICE_AUTO && device->remote) {
        note("device: auto took %s", device->remote->name);
    } else if (choice.kind == DEVICE_AUTO) {
        note("device: auto took the CPU: %s", arena_context(arena)->message);
    }
    return device;
}

static void report_by_exit(void *arena) {
    _exit(open_chosen_device(arena, (DeviceChoice){DEVICE_AUTO})->remote ? DEVICE_CUDA : DEVICE_CPU);
}

DeviceChoice settled_device(Arena *arena, DeviceChoice choice) {
    if (choice.kind != DEVICE_AUTO) {
        return choice;
    }
    const pid_t process = fork();
    if (process == 0) {
        attempt(arena_context(arena), report_by_exit, arena);
        _exit(DEVICE_AUTO);
    }
    int ending = 0;
    if (process < 0 || TEMP_FAILURE_RETRY(waitpid(process, &ending, 0)) < 0 || !WIFEXITED(ending) ||
        WEXITSTATUS(ending) == DEVICE_AUTO) {
        fail(arena, "device: auto could not find out whether there is a GPU; choose cpu or cuda");
    }
    return (DeviceChoice){(DeviceKind)WEXITSTATUS(ending)};
}
