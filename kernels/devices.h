/* The devices by their names: cpu, cuda, cuda:N and auto. */
#ifndef GTAPE_KERNELS_DEVICES_H
#define GTAPE_KERNELS_DEVICES_H

#include "step/device.h"

#define DEVICE_WORDS "cpu|cuda[:N]|auto"

typedef enum { DEVICE_CPU, DEVICE_CUDA, DEVICE_AUTO } DeviceKind;

typedef struct DeviceChoice {
    DeviceKind kind;
    int number;
} DeviceChoice;

/* Fails, naming `label`, if it is none of them. */
DeviceChoice device_named(Arena *arena, const char *name, const char *label);

/* Under auto, the first GPU if it can be used; else the CPU, and the context's message then says why. */
Device *device_open(Arena *arena, DeviceChoice choice);

#endif
