#include "cmd/gtape/faults.h"

#include "cmd/gtape/commands.h"

#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

static Watch watch;
static struct sigaction earlier_bus_action;
static struct sigaction earlier_segmentation_action;

static struct iovec piece(const char *text) {
    return (struct iovec){(void *)text, strlen(text)};
}

static void on_fault(int signal_number, siginfo_t *fault, void *machine) {
    if (signal_number == SIGBUS && watch_absorb_fault(&watch, fault->si_addr)) {
        return;
    }
    /* Bytes that change after they were validated can lead their reader to any address, so a changed file is taken to
     * be the cause of any fault. */
    const char *changed = watch_find_change(&watch);
    if (changed) {
        const struct iovec line[] = {piece("gtape: "), piece(changed), piece(CHANGED_WHILE_IN_USE "\n")};
        writev(STDERR_FILENO, line, LENGTH(line));
        _exit(EXIT_NO_ANSWER);
    }
    sigaction(signal_number, signal_number == SIGBUS ? &earlier_bus_action : &earlier_segmentation_action, NULL);
    raise(signal_number);
}

Watch *watch_for_faults(void) {
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGBUS, &action, &earlier_bus_action);
    sigaction(SIGSEGV, &action, &earlier_segmentation_action);
    return &watch;
}
