/* Opens a device by its name: cpu, cuda, cuda:N or auto. */
#ifndef GTAPE_KERNELS_DEVICES_H
#define GTAPE_KERNELS_DEVICES_H

#include "step/device.h"

#define DEVICE_WORDS "cpu|cuda[:N]|auto"

typedef enum { DEVICE_CPU, DEVICE_CUDA, DEVICE_AUTO } DeviceKind;

typedef struct DeviceChoice {
    DeviceKind kind;
    int number;
} DeviceChoice;

/* Parses a device's name. If it is invalid, the message begins with `label`. */
DeviceChoice device_named(Arena *arena, const char *name, const char *label);

/* For auto, it opens the first GPU if that can be used, and otherwise the CPU, with the reason in the context's
 * message. */
Device *device_open(Arena *arena, DeviceChoice choice);

#endif
