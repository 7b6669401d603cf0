/* Turns what would crash a kernel into the status that the hardware reports. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_DRIVER_FAULTS_H
#define GTAPE_TESTS_CUDA_DOUBLES_DRIVER_FAULTS_H

#include "tests/cuda/doubles/driver/module.h"

/* Calls `run`. A fault on the way is reported, and its status returned. */
CudaEnum catch_faults(void (*run)(const void *argument), const void *argument);

/* Names the kernel that is running, or none, for the report. */
void blame_faults_on(const struct CUfunc_st *function);

__attribute__((format(printf, 2, 3))) _Noreturn void raise_fault(CudaEnum status, const char *format, ...);

#endif
