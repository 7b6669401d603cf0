/* What makes faults visible that would otherwise pass. The linker puts the wrappers in the place of their namesakes. */
#ifndef GTAPE_TESTS_FUZZ_GUARDS_H
#define GTAPE_TESTS_FUZZ_GUARDS_H

#include "step/device.h"
#include "tests/fuzz/target.h"

#define WRAPPER_OF(name) __asm__("__wrap_" #name)
#define ORIGINAL_OF(name) __asm__("__real_" #name)

enum { MACHINE_MEMORY = 256 << 20 };

/* What all arenas and runtimes hold. */
int64_t held_bytes(void);

/* Until the arena is freed, gtape finds this file. It finds no others, and reading one is a fault. */
void offer_file(Arena *arena, const char *path, Bytes contents);

/* A file of the repository. */
Bytes real_file(Arena *arena, const char *path);

/* Every file of the repository that a pattern fits. */
void add_real_files(Arena *arena, Inputs *inputs, const char *pattern);

/* A CPU that holds each view against its buffer, and refuses work that would be long for any sound program. */
Device *guarded_device(Device *cpu);

#endif
