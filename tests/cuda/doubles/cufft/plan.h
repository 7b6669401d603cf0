/* The cuFFT double's plans, which are its handles. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_CUFFT_PLAN_H
#define GTAPE_TESTS_CUDA_DOUBLES_CUFFT_PLAN_H

#include "tests/cuda/doubles/library/routine.h"

typedef struct {
    Handle base;
    cufftHandle number;
    bool needs_work_area;
    CudaEnum kind; /* 0 until the plan is made */
    int64_t length, batch;
    void *work_area;
    size_t work_size;
} Plan;

/* Returns null if there is none. */
Plan *find_plan(cufftHandle number);

/* Opens a function that takes a plan's number, and declares `plan`. */
#define ENTER_FFT(plan, number, needs)       \
    ENTER_LIBRARY(find_plan(number), needs); \
    Plan *plan = find_plan(number)

#endif
