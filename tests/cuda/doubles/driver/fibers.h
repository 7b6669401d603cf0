/* Stacks that take turns on one thread, and switch without a system call. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_FIBERS_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_FIBERS_H

#include "tests/cuda/doubles/module_abi.h"

/* Fibers are numbered from 0. HOME_FIBER is the thread's own stack. */
enum { HOME_FIBER = MAX_BLOCK_THREADS };

/* Suspends fiber `from`, which is running, and resumes `to`. A new fiber starts in `body`, which never returns. */
void switch_fiber(unsigned from, unsigned to, void (*body)(void));

/* Makes every fiber new again, wherever it was suspended. */
void abandon_fibers(void);

#endif
