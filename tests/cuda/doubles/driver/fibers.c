#include "tests/cuda/doubles/driver/fibers.h"

#include "tests/cuda/doubles/calls.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Stacks whose tops were a power of two apart would all fall in the same sets of the cache. */
enum { GUARD_SIZE = 1 << 16, STACK_SIZE = 1 << 19, STAGGER = 320, STAGGER_STEPS = 256 };

typedef struct {
    void *resume_point[5];
    char *stack;
    bool is_started;
} Fiber;

static Fiber fibers[MAX_BLOCK_THREADS + 1] = {[HOME_FIBER].is_started = true};

static char *create_stack(void) {
    char *mapping =
        mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, GUARD_SIZE, PROT_NONE) != 0) {
        complain("cannot map a stack: %m");
        abort();
    }
    return mapping + GUARD_SIZE;
}

__attribute__((noinline)) static void start(unsigned index, void (*body)(void)) {
    Fiber *fiber = &fibers[index];
    if (!fiber->stack) {
        fiber->stack = create_stack();
    }
    fiber->is_started = true;
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE - index % STAGGER_STEPS * STAGGER};
    makecontext(&context, body, 0);
    setcontext(&context);
}

/* __builtin_longjmp may not share a function with __builtin_setjmp. */
__attribute__((noinline)) static void resume(Fiber *fiber) {
    __builtin_longjmp(fiber->resume_point, 1);
}

void switch_fiber(unsigned from, unsigned to, void (*body)(void)) {
    if (__builtin_setjmp(fibers[from].resume_point) == 0) {
        if (fibers[to].is_started) {
            resume(&fibers[to]);
        }
        start(to, body);
    }
}

void abandon_fibers(void) {
    for (unsigned i = 0; i < MAX_BLOCK_THREADS; i++) {
        fibers[i].is_started = false;
    }
}
