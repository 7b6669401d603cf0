/* Preloaded into gtape, this counts the calls that can fail and spoils some of them. Forked workers share the count.
 *
 *     FAULT=memory        an allocation, a mapping or a new thread is refused
 *     FAULT=disk          a call that writes a file finds the disk full
 *     FAULT=signal:N      a call that writes a file is preceded by that signal
 *     FAULT_FIRST, FAULT_LAST    which of those calls, from 1
 *     FAULT_NO_TMPFILE    the file system lacks O_TMPFILE, as NFS does
 *     FAULT_TALLY         a file that gets, at exit, the calls, and the blocks, pages and descriptors still held */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's own names are reserved

/* dlsym may allocate, so the allocator is reached by glibc's other names for it. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
void real_free(void *block) __asm__("__libc_free");
void free_caches_of_libc(void) __asm__("__libc_freeres");

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

enum { DESCRIPTORS_SEARCHED = 64, SECONDS_OF_A_HANG = 60 };

typedef enum { NONE, MEMORY, WRITING } Calls;

static Calls watched;
static int raised_signal;
static long first, last;
static atomic_long *calls;
static atomic_long blocks, pages;

static const char *setting(const char *variable) {
    const char *text = getenv(variable);
    return text ? text : "";
}

__attribute__((constructor)) static void begin(void) {
    const char *fault = setting("FAULT");
    const char *colon = strchr(fault, ':');
    calls = REAL(mmap)(NULL, sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    first = strtol(setting("FAULT_FIRST"), NULL, 10);
    last = strtol(setting("FAULT_LAST"), NULL, 10);
    raised_signal = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
    signal(raised_signal, SIG_DFL); /* A shell's background jobs ignore interrupts. */
    alarm(SECONDS_OF_A_HANG);
    watched = strcmp(fault, "memory") == 0 ? MEMORY : WRITING;
}

__attribute__((destructor)) static void end(void) {
    const char *path = getenv("FAULT_TALLY");
    watched = NONE;
    free_caches_of_libc();
    int descriptors = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS_SEARCHED; descriptor++) {
        descriptors += fcntl(descriptor, F_GETFD) >= 0;
    }
    char tally[100];
    const int size = snprintf(tally, sizeof tally, "%ld %ld %ld %d\n", *calls + 0, blocks + 0, pages + 0, descriptors);
    if (path && write(creat(path, 0666), tally, size) != size) {
        abort();
    }
}

static bool is_spoiled(Calls kind) {
    const long call = kind == watched ? ++*calls : 0;
    if (call == 0 || call < first || call > last) {
        return false;
    }
    if (raised_signal) {
        raise(raised_signal);
        return false;
    }
    errno = kind == MEMORY ? ENOMEM : ENOSPC;
    return true;
}

/* Memory. */

/* When refused, libgfortran crashes and OpenBLAS asks again for ever. So gtape asks for their room beforehand, and
 * tests/cli/limits.sh tries that under a real limit. */
static bool is_refused(const void *caller) {
    Dl_info place;
    if (!is_spoiled(MEMORY)) {
        return false;
    }
    const char *library = dladdr(caller, &place) ? place.dli_fname : "";
    return !strstr(library, "libgfortran") && !strstr(library, "libopenblas");
}

static void *counted(void *block) {
    blocks += block != NULL;
    return block;
}

static long pages_in(size_t size) {
    return ((long)size + getpagesize() - 1) / getpagesize();
}

void *malloc(size_t size) {
    return is_refused(__builtin_return_address(0)) ? NULL : counted(real_malloc(size));
}

void *calloc(size_t count, size_t size) {
    return is_refused(__builtin_return_address(0)) ? NULL : counted(real_calloc(count, size));
}

void *realloc(void *block, size_t size) {
    return !block ? malloc(size) : is_spoiled(MEMORY) ? NULL : real_realloc(block, size);
}

void free(void *block) {
    blocks -= block != NULL;
    real_free(block);
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    void *mapped = is_refused(__builtin_return_address(0))
                       ? MAP_FAILED
                       : REAL(mmap)(address, size, protection, flags, descriptor, offset);
    pages += mapped == MAP_FAILED ? 0 : pages_in(size);
    return mapped;
}

int munmap(void *address, size_t size) {
    pages -= pages_in(size);
    return REAL(munmap)(address, size);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument) {
    return is_spoiled(MEMORY) ? EAGAIN : REAL(pthread_create)(thread, attributes, work, argument);
}

/* This call is never made to fail, because if its second allocation fails, glibc keeps the first where nothing can free
 * it. */
int setenv(const char *name, const char *value, int replaces) {
    const Calls before = watched;
    watched = NONE;
    const int status = REAL(setenv)(name, value, replaces);
    watched = before;
    return status;
}

/* Files. */

static bool is_being_written(int descriptor) {
    return descriptor > STDERR_FILENO && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY;
}

int open(const char *path, int flags, ...) {
    const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    const bool creates = is_unnamed || flags & O_CREAT;
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (is_unnamed && getenv("FAULT_NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return creates && is_spoiled(WRITING) ? -1 : REAL(open)(path, flags, mode);
}

ssize_t write(int descriptor, const void *data, size_t size) {
    return is_being_written(descriptor) && is_spoiled(WRITING) ? -1 : REAL(write)(descriptor, data, size);
}

int posix_fallocate(int descriptor, off_t offset, off_t size) {
    return is_spoiled(WRITING) ? ENOSPC : REAL(posix_fallocate)(descriptor, offset, size);
}

int fsync(int descriptor) {
    return is_being_written(descriptor) && is_spoiled(WRITING) ? -1 : REAL(fsync)(descriptor);
}

/* NFS may report a full disk only when a file is closed. */
int close(int descriptor) {
    const bool was_written = is_being_written(descriptor);
    const int status = REAL(close)(descriptor);
    return was_written && is_spoiled(WRITING) ? -1 : status;
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return is_spoiled(WRITING) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    return is_spoiled(WRITING) ? -1 : REAL(rename)(from, to);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
