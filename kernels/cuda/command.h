/* On the GPU, each step is planned as a list of commands: kernel launches, calls of NVIDIA's libraries, and copies. The
 * `state` of its launch is that list, and sequence.c puts it in the queue. */
#ifndef GTAPE_KERNELS_CUDA_COMMAND_H
#define GTAPE_KERNELS_CUDA_COMMAND_H

#include "base/text.h"
#include "kernels/cuda/block.h"
#include "kernels/cuda/compiler.h"

typedef enum {
    IN_BUFFER,
    IN_WORKSPACE,
    THE_ALARM, /* the address of the launch's Alarm */
    A_NUMBER,
    THE_SEED,
    THE_ITERATION,
} OperandKind;

/* An argument of a command: an address or a number, whose value is looked up when the command is issued. */
typedef struct GpuOperand {
    OperandKind kind;
    DType type; /* of what an address points to */
    const Buffer *buffer;
    int64_t value; /* an offset in bytes, or the number */
} GpuOperand;

/* An error flag in the GPU's memory, by which a kernel tells the host that a check has failed. */
typedef struct Alarm {
    uint64_t is_raised;
    int64_t bad_index; /* the index that was out of range */
} Alarm;

/* Calls a library with the address of each operand. */
typedef void (*LibraryFunction)(Gpu *gpu, const void *parameters, void *const *addresses);

typedef struct LibraryCall {
    LibraryFunction function;
    const void *parameters;
    bool is_immediate; /* It may wait for the GPU, so it is neither queued nor captured. */
} LibraryCall;

typedef enum { COMMAND_KERNEL, COMMAND_LIBRARY, COMMAND_COPY } CommandKind;

typedef struct GpuCommand {
    CommandKind kind;
    int operand_count;
    const GpuOperand *operands; /* for a copy, its target and then its source; with no source it writes zeros */
    int64_t size;               /* a kernel's blocks, or a copy's bytes */
    union {
        KernelSource *kernel;
        LibraryCall call;
    };
    uint64_t serial; /* No other command of this GPU has had this number. */
} GpuCommand;

/* A buffer that lies in the workspace. */
typedef struct Temporary {
    Buffer *buffer;
    int64_t offset;
} Temporary;

typedef struct GpuCommands {
    Arena *arena;
    Launch *launch;
    Gpu *gpu;
    VECTOR(GpuCommand) list;
    VECTOR(Temporary) temporaries;
    int64_t claimed_bytes; /* This much of the workspace is in use by the commands being added. */
    bool has_alarm;
    bool has_warned;
} GpuCommands;

/* Gives the launch an empty list of commands. */
GpuCommands *commands_for(Arena *arena, Launch *launch);

/* Returns the type's name in device/types.cuh, or fails if the GPU lacks the type. */
const char *device_type(Arena *arena, DType type);

static inline GpuOperand operand_of(View view) {
    return (GpuOperand){IN_BUFFER, view_type(view), view.buffer, view.offset * type_size(view_type(view))};
}

static inline GpuOperand operand_moved(GpuOperand operand, int64_t elements) {
    operand.value += elements * type_size(operand.type);
    return operand;
}

static inline GpuOperand number_operand(int64_t number) {
    return (GpuOperand){A_NUMBER, .value = number};
}

GpuOperand reserve_workspace(GpuCommands *c, DType type, int64_t count);
GpuOperand claim_alarm(GpuCommands *c);

/* Returns a dense view of a new buffer in the workspace. */
View temporary(GpuCommands *c, DType type, const Shape *shape);

/* Does the same at an offset in what has been reserved already. */
View temporary_at(GpuCommands *c, DType type, const Shape *shape, int64_t offset);

/* NVIDIA's libraries expect a workspace that is aligned as an allocation is. A call reserves it with the first of
 * these, and passes that operand's address through the second. */
GpuOperand reserve_for_library(GpuCommands *c, size_t bytes);
void *library_workspace(void *address);

/* Adds a kernel launch. The source's text is only the kernel's body, in which the operands are named p0, p1 and so
 * on. */
void add_kernel(GpuCommands *c, KernelSource source, int64_t blocks, const GpuOperand *operands, int count);

/* Adds a kernel that only passes its operands to `function`, which is defined in `header` in kernels/cuda/device. */
void add_call(GpuCommands *c, const char *header, const char *function, int64_t blocks, const GpuOperand *operands,
              int count);
#define OPERANDS(...) (GpuOperand[]){__VA_ARGS__}, LENGTH(((GpuOperand[]){__VA_ARGS__}))
#define ADD_CALL(c, header, function, blocks, ...) add_call(c, header, function, blocks, OPERANDS(__VA_ARGS__))

enum { MOST_LIBRARY_OPERANDS = 6 };

void add_library_call(GpuCommands *c, LibraryCall call, const GpuOperand *operands, int count);

/* Adds a copy between dense views. If `from` is NULL, it writes zeros. A view is not copied to itself. */
void add_copy(GpuCommands *c, View to, const View *from);

/* Returns the bytes that a step may take as workspace by choice. That decides the order of its sums, so it must not
 * depend on how much memory happens to be free. */
static inline int64_t workspace_room(const GpuCommands *c) {
    enum { SHARE = 16 };
    return min_i64(arena_context(c->arena)->settings.memory_limit, c->gpu->remote.total_bytes) / SHARE;
}

static inline const char *truth_text(bool holds) {
    return holds ? "true" : "false";
}

static inline int64_t blocks_for(int64_t threads) {
    return ceil_div(threads, BLOCK_THREADS);
}

/* Kernels use 32-bit indices if those cannot overflow, even when a loop steps past its end. */
static inline DType index_type(int64_t largest) {
    return largest < 1 << 30 ? TYPE_INT32 : TYPE_INT64;
}

/* Returns how many elements a thread can move as one aligned pack, in runs of `count`. The operands must be dense. */
int lanes_for(const Step *step, int64_t count);

#endif
