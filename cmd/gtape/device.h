/* The device that the options choose. Under auto, these say which it is. */
#ifndef GTAPE_CMD_DEVICE_H
#define GTAPE_CMD_DEVICE_H

#include "kernels/devices.h"

Device *open_chosen_device(Arena *arena, DeviceChoice choice);

/* What auto comes to, found out by another process: CUDA does not work after a fork in one that has used it. */
DeviceChoice settled_device(Arena *arena, DeviceChoice choice);

#endif
