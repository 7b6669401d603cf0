/* These guards make faults visible that would otherwise go unnoticed. Most are wrappers, which the linker puts in place
 * of the functions that they are named after. */
#ifndef GTAPE_TESTS_FUZZ_GUARDS_H
#define GTAPE_TESTS_FUZZ_GUARDS_H

#include "step/device.h"
#include "tests/fuzz/target.h"

#define WRAPPER_OF(name) __asm__("__wrap_" #name)
#define ORIGINAL_OF(name) __asm__("__real_" #name)

enum { MACHINE_MEMORY = 256 << 20 };

/* Returns the bytes that all arenas and runtimes hold. */
int64_t held_bytes(void);

/* Until the arena is freed, gtape finds this file. It finds no others, and reading one is a fault. */
void offer_file(Arena *arena, const char *path, Bytes contents);

/* Reads a file of the repository, past the guard on files. */
Bytes real_file(Arena *arena, const char *path);

/* Adds the contents of every file of the repository that a pattern fits. */
void add_real_files(Arena *arena, Inputs *inputs, const char *pattern);

/* Wraps the CPU so that it checks each view against its buffer, and refuses work that would take any correct program
 * too long. */
Device *guarded_device(Device *cpu);

#endif
