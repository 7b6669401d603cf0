/* Finds out which device `--device auto` comes to, in a process that is going to fork. */
#ifndef GTAPE_CMD_DEVICE_H
#define GTAPE_CMD_DEVICE_H

#include "cmd/gtape/commands.h"

/* Returns the options' device, with `auto` replaced. A child process opens the device to find out, because CUDA does
 * not work after a fork in a process that has used it. */
DeviceChoice settled_device(const Invocation *call);

#endif
