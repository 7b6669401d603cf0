#include "kernels/devices.h"

#include "base/text.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/cuda.h"

DeviceChoice device_named(Arena *arena, const char *name, const char *label) {
    static const char numbered[] = "cuda:";
    int64_t number = 0;
    if (str_equal(name, "cpu") || str_equal(name, "auto")) {
        return (DeviceChoice){str_equal(name, "cpu") ? DEVICE_CPU : DEVICE_AUTO};
    }
    if (!str_equal(name, "cuda") && !(starts_with(name, numbered) && parse_integer(name + strlen(numbered), &number) &&
                                      number >= 0 && number <= INT32_MAX)) {
        fail(arena, "%s: '%s' is not one of " DEVICE_WORDS, label, name);
    }
    return (DeviceChoice){DEVICE_CUDA, (int)number};
}

typedef struct Opening {
    Arena *arena;
    DeviceChoice choice;
    Device *device; /* the CPU, until the GPU is open */
} Opening;

static void open_gpu(void *argument) {
    Opening *opening = argument;
    Device *gpu = cuda_device(opening->arena, opening->choice.number, opening->device);
    if (opening->choice.kind == DEVICE_AUTO) {
        cuda_probe(gpu);
    }
    opening->device = gpu;
}

Device *device_open(Arena *arena, DeviceChoice choice) {
    Context *context = arena_context(arena);
    Opening opening = {arena, choice, cpu_device(arena, cpu_widest_isa())};
    if (choice.kind != DEVICE_CPU && !attempt(context, open_gpu, &opening) && choice.kind == DEVICE_CUDA) {
        fail_as(arena, context->failure, "the device cuda:%d cannot be used: %s", choice.number, context->message);
    }
    return opening.device;
}
