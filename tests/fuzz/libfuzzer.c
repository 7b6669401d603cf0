/* libFuzzer's entry points. FUZZ_TARGET names the target. */
#include "kernels/cpu/cpu.h"
#include "tests/fuzz/target.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const FuzzTarget *target;

static void write_seeds(const char *folder) {
    const Inputs seeds = target_seeds(target);
    for (int i = 0; i < seeds.count; i++) {
        char path[FILENAME_MAX];
        snprintf(path, sizeof path, "%s/seed-%d", folder, i);
        FILE *file = fopen(path, "wb");
        if (!file || fwrite(seeds.items[i].data, 1, seeds.items[i].size, file) != seeds.items[i].size || fclose(file)) {
            report_fault("cannot write %s", path);
        }
    }
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    cpu_prepare_environment();
    const char *name = getenv("FUZZ_TARGET");
    target = name ? target_named(name) : NULL;
    if (!target) {
        report_fault("FUZZ_TARGET names no target");
    }
    const char *folder = getenv("FUZZ_SEEDS");
    if (folder) {
        write_seeds(folder);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target_try(target, (Bytes){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    const size_t changed = target->needs_structure || seed % 8 ? target_mutate(target, data, size, room, seed) : 0;
    return changed ? changed : target->needs_structure ? size : LLVMFuzzerMutate(data, size, room);
}
