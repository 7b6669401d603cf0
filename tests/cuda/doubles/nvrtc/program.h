/* A program of the NVRTC double, and the steps that compile it. A step that fails says why in the program's log. */
#ifndef GTAPE_TESTS_CUDA_DOUBLES_NVRTC_PROGRAM_H
#define GTAPE_TESTS_CUDA_DOUBLES_NVRTC_PROGRAM_H

#include "tests/cuda/doubles/calls.h"
#include "tests/cuda/doubles/cubin.h"

typedef struct {
    char *bytes;
    size_t size;
} Buffer;

typedef struct {
    char *name, *source;
    int header_count;
    char **headers, **header_names;
    char *log;
    Buffer cubin;
    bool is_virtual; /* so that the cubin is given out only as PTX */
} Program;

typedef struct {
    const char *const *items;
    int count;
    int architecture_index;
    int architecture;
    bool is_virtual;
} Options;

/* Adds to the log, and returns false. */
__attribute__((format(printf, 2, 3))) bool log_failure(Program *program, const char *format, ...);

/* Writes the prelude, the headers and MAIN_FILE into the folder. */
bool write_sources(Program *program, const char *folder);
#define MAIN_FILE "main.cpp"
#define HEADER_FOLDER "include"

/* Makes program->cubin. */
bool compile_for_host(Program *program, const Options *options);

/* Lists each kernel's SharedArrays, from the compiler's object file and the library that was linked from it. */
bool find_shared_arrays(Program *program, const Buffer *object, const Buffer *library, Buffer *arrays);

/* Whether NVIDIA's library, at `path`, compiles the program without a word. */
bool real_nvrtc_accepts(Program *program, const Options *options, const char *path);

#endif
