/* Runs a grid's blocks one after another, and a block's threads in rounds from barrier to barrier.
 *
 * In the first round a fiber runs thread after thread until one stops at a barrier, so a block that reaches no barrier
 * is a loop of plain calls on fiber 0. */
#include "tests/cuda/doubles/driver/faults.h"
#include "tests/cuda/doubles/driver/fibers.h"
#include "tests/cuda/doubles/driver/memory.h"
#include "tests/cuda/doubles/driver/random.h"

#include <string.h>

typedef struct {
    const KernelEntry *entry;
    const KernelArgument *arguments;
    unsigned threads;
    uint64_t random;
    /* A shuffle of the threads, twice, so that a round can start anywhere in it and go either way. */
    uint16_t order[2 * MAX_BLOCK_THREADS];
} Grid;

typedef struct {
    bool is_first;
    const uint16_t *turn;
    int step;
    unsigned turns_left, waiting;
    int barrier_line;
} Round;

static Grid grid;
static Round this_round;
static unsigned running_fiber;
static unsigned thread_of_fiber[MAX_BLOCK_THREADS];

static unsigned take_turn(void) {
    this_round.turns_left--;
    this_round.turn += this_round.step;
    return *this_round.turn;
}

static void run_threads(void);

static void switch_to(unsigned fiber) {
    const unsigned from = running_fiber;
    running_fiber = fiber;
    switch_fiber(from, fiber, run_threads);
}

static void pass_on(void) {
    if (this_round.turns_left == 0) {
        switch_to(HOME_FIBER);
    } else if (this_round.is_first) {
        switch_to(this_round.waiting);
    } else {
        const unsigned fiber = take_turn();
        grid.entry->state->thread = thread_of_fiber[fiber];
        switch_to(fiber);
    }
}

static void run_threads(void) {
    for (;;) {
        const KernelEntry entry = *grid.entry;
        while (this_round.is_first && this_round.turns_left > 0) {
            entry.state->thread = take_turn();
            entry.run_thread(grid.arguments);
        }
        pass_on();
    }
}

static void wait_at_barrier(int line) {
    if (this_round.waiting++ > 0 && line != this_round.barrier_line) {
        raise_fault(CUDA_ERROR_LAUNCH_FAILED, "threads wait at different barriers, on lines %d and %d",
                    this_round.barrier_line, line);
    }
    this_round.barrier_line = line;
    thread_of_fiber[running_fiber] = grid.entry->state->thread;
    pass_on();
}

static void on_kernel_fault(KernelFault fault, const char *file, unsigned line) {
    if (fault == KERNEL_FAULT_MISALIGNED) {
        raise_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address at %s:%u", file, line);
    }
    raise_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "index outside its array at %s:%u", file, line);
}

static void run_round(bool is_first) {
    const bool is_forward = random_below(&grid.random, 2);
    const unsigned start = random_below(&grid.random, grid.threads) + (is_forward ? 0 : grid.threads);
    this_round = (Round){is_first, &grid.order[start], is_forward ? 1 : -1, grid.threads};
    running_fiber = HOME_FIBER;
    pass_on();
    if (this_round.waiting != 0 && this_round.waiting != grid.threads) {
        raise_fault(CUDA_ERROR_LAUNCH_FAILED, "only %u of %u threads reach the barrier on line %d", this_round.waiting,
                    grid.threads, this_round.barrier_line);
    }
}

static void run_block(const struct CUfunc_st *function) {
    for (size_t i = 0; i < function->array_count; i++) {
        memset(function->module->base + function->arrays[i].address, POISON, function->arrays[i].size);
    }
    run_round(true);
    while (this_round.waiting != 0) {
        run_round(false);
    }
}

static void shuffle_threads(void) {
    for (unsigned i = 0; i < grid.threads; i++) {
        const unsigned other = random_below(&grid.random, i + 1);
        grid.order[i] = grid.order[other];
        grid.order[other] = i;
    }
    memcpy(grid.order + grid.threads, grid.order, grid.threads * sizeof *grid.order);
}

static unsigned greatest_common_divisor(unsigned a, unsigned b) {
    return b == 0 ? a : greatest_common_divisor(b, a % b);
}

/* Steps of this size visit every block once, with no table. */
static unsigned random_block_step(unsigned blocks) {
    unsigned step = 1 + random_below(&grid.random, blocks);
    while (greatest_common_divisor(step, blocks) != 1) {
        step++;
    }
    return step;
}

void run_grid(const struct CUfunc_st *function, unsigned blocks, unsigned threads, const KernelArgument *arguments) {
    static uint64_t launches;
    grid.entry = function->entry;
    grid.arguments = arguments;
    grid.threads = threads;
    grid.random = random_state(launches++);
    shuffle_threads();
    KernelState *state = function->entry->state;
    *state = (KernelState){0, random_below(&grid.random, blocks), threads, blocks, wait_at_barrier, on_kernel_fault};
    const unsigned step = random_block_step(blocks);
    for (unsigned i = 0; i < blocks; i++) {
        run_block(function);
        state->block = ((uint64_t)state->block + step) % blocks;
    }
}
