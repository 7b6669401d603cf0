/* Runs the host's compiler in a folder of its own, and packs what it makes as a cubin. */
#include "tests/cuda/doubles/nvrtc/program.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OBJECT_FILE "main.o"
#define LIBRARY_FILE "main.so"
#define LOG_FILE "log"

// clang-format off
static const char *const compile_command[] = {
    "g++", "-std=c++20", "-O1", "-pipe", "-nostdinc", "-I", HEADER_FOLDER, "-fPIC", "-fvisibility=hidden",
    "-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno",
    "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-asynchronous-unwind-tables",
    "-Werror=return-type", "-fmax-errors=10",
    /* The prelude has the handlers. */
    "-fsanitize=alignment,bounds", "-fno-sanitize-recover=all",
    /* The references between sections show which shared arrays each kernel has. */
    "-ffunction-sections", "-fdata-sections",
    "-c", MAIN_FILE, "-o", OBJECT_FILE,
};
static const char *const link_command[] = {
    "g++", "-shared", "-nostdlib", "-Wl,-z,defs", OBJECT_FILE, "-o", LIBRARY_FILE, "-lm", "-lc", "-lgcc", NULL,
};
// clang-format on

/* Ends the bytes with a zero. A file that cannot be read is empty. */
static Buffer read_file(const char *folder, const char *name) {
    char *path = formatted("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    struct stat status;
    const size_t size = file && fstat(fileno(file), &status) == 0 ? status.st_size : 0;
    Buffer buffer = {allocate(size + 1)};
    if (file) {
        buffer.size = fread(buffer.bytes, 1, size, file);
        fclose(file);
    }
    return buffer;
}

static bool run(Program *program, const char *folder, const char *const *command) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, LOG_FILE, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    const int error = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        return log_failure(program, "cannot run %s: %s", command[0], strerror(error));
    }
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status != 0) {
        const Buffer log = read_file(folder, LOG_FILE);
        log_failure(program, "%s%s failed", log.bytes, command[0]);
        free(log.bytes);
    }
    return status == 0;
}

static bool run_compiler(Program *program, const Options *options, const char *folder) {
    const char **command = allocate(sizeof compile_command + (options->count + 1) * sizeof *command);
    const char **end = mempcpy(command, compile_command, sizeof compile_command);
    for (int i = 0; i < options->count; i++) {
        if (strncmp(options->items[i], "-D", 2) == 0) {
            *end++ = options->items[i];
        }
    }
    const bool succeeded = run(program, folder, command);
    free(command);
    return succeeded;
}

static Buffer pack(int architecture, const Buffer *arrays, const Buffer *library) {
    CubinHeader header = {CUBIN_MAGIC, architecture, 0, arrays->size / sizeof(SharedArray), library->size};
    const size_t body_size = cubin_body_size(&header);
    const Buffer cubin = {allocate(sizeof header + body_size), sizeof header + body_size};
    char *body = cubin.bytes + sizeof header;
    memcpy(mempcpy(body, arrays->bytes, arrays->size), library->bytes, library->size);
    header.checksum = cubin_checksum(body, body_size);
    memcpy(cubin.bytes, &header, sizeof header);
    return cubin;
}

static bool collect_cubin(Program *program, const Options *options, const char *folder) {
    const Buffer object = read_file(folder, OBJECT_FILE);
    const Buffer library = read_file(folder, LIBRARY_FILE);
    Buffer arrays = {0};
    const bool is_read = object.size > 0 && library.size > 0;
    if (!is_read) {
        log_failure(program, "cannot read the compiler's output");
    }
    const bool succeeded = is_read && find_shared_arrays(program, &object, &library, &arrays);
    if (succeeded) {
        program->cubin = pack(options->architecture, &arrays, &library);
    }
    free(object.bytes);
    free(library.bytes);
    free(arrays.bytes);
    return succeeded;
}

static int remove_path(const char *path, const struct stat *status, int type, struct FTW *walk) {
    return remove(path);
}

bool compile_for_host(Program *program, const Options *options) {
    char *folder = formatted("%s/nvrtc-double-XXXXXX", temporary_folder());
    bool succeeded = mkdtemp(folder) || log_failure(program, "cannot make %s: %m", folder);
    if (succeeded) {
        succeeded = write_sources(program, folder) && run_compiler(program, options, folder) &&
                    run(program, folder, link_command) && collect_cubin(program, options, folder);
        nftw(folder, remove_path, 8, FTW_DEPTH | FTW_PHYS);
    }
    free(folder);
    return succeeded;
}
