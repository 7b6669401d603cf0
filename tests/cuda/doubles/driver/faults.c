#include "tests/cuda/doubles/driver/faults.h"

#include "tests/cuda/doubles/driver/fibers.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };

static struct sigaction former_actions[SIGNAL_COUNT];
static pthread_t running_thread;
static const struct CUfunc_st *blamed;
static sigjmp_buf recovery;
static CudaEnum fault_status;
static char fault_words[512];

void blame_faults_on(const struct CUfunc_st *function) {
    blamed = function;
}

void raise_fault(CudaEnum status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault_words, sizeof fault_words, format, arguments);
    va_end(arguments);
    fault_status = status;
    siglongjmp(recovery, 1);
}

static void restore_actions(void) {
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(signals[i], &former_actions[i], NULL);
    }
}

static void on_signal(int number, siginfo_t *details, void *context) {
    if (!blamed || !pthread_equal(running_thread, pthread_self())) {
        /* No kernel's doing: the instruction faults again, and meets the program's own handler. */
        restore_actions();
        return;
    }
    if (number == SIGSEGV || number == SIGBUS) {
        raise_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal address %p", details->si_addr);
    }
    raise_fault(CUDA_ERROR_LAUNCH_FAILED, number == SIGFPE ? "undefined integer division" : "illegal instruction");
}

static void report_fault(void) {
    if (blamed) {
        const KernelState *state = blamed->entry->state;
        complain("kernel %s, block %u, thread %u: %s", blamed->name, state->block, state->thread, fault_words);
    } else {
        complain("%s", fault_words);
    }
}

CudaEnum catch_faults(void (*run)(const void *argument), const void *argument) {
    /* A kernel that overflows its stack leaves none for the handler. */
    static char handler_stack[1 << 16];
    stack_t former_stack;
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, &former_stack);
    const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    running_thread = pthread_self();
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(signals[i], &action, &former_actions[i]);
    }
    fault_status = CUDA_SUCCESS;
    if (sigsetjmp(recovery, true) == 0) {
        run(argument);
    } else {
        report_fault();
        abandon_fibers();
        blamed = NULL;
    }
    restore_actions();
    sigaltstack(&former_stack, NULL);
    return fault_status;
}
