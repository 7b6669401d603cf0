/* On the GPU, each step is planned as a list of commands: kernel launches, cuBLAS GEMMs and copies. The `state` of its
 * launch is that list, and sequence.c issues it. */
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

/* A matrix is row-major, or column-major if it is transposed. Strides count elements. */
typedef struct CublasMatrix {
    GpuOperand start;
    int64_t leading_stride;
    int64_t batch_stride;
    bool is_transposed;
} CublasMatrix;

/* Computes c = a b, or c += a b if `adds`, for each item of a batch. c is never transposed. */
typedef struct CublasGemm {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t batch;
    CublasMatrix a;
    CublasMatrix b;
    CublasMatrix c;
    bool adds;
} CublasGemm;

typedef enum { COMMAND_KERNEL, COMMAND_GEMM, COMMAND_COPY, COMMAND_ON_CPU } CommandKind;

typedef struct GpuCommand {
    CommandKind kind;
    int operand_count;
    const GpuOperand *operands; /* for a copy, its target and then its source; with no source it writes zeros */
    int64_t size;               /* a kernel's blocks, or a copy's bytes */
    union {
        KernelSource *kernel;
        const CublasGemm *gemm;
        const struct Fallback *fallback;
    };
} GpuCommand;

typedef struct GpuCommands {
    Arena *arena;
    Launch *launch;
    VECTOR(GpuCommand) list;
    bool has_alarm;
    bool has_warned;
} GpuCommands;

/* Gives the launch an empty list of commands. Each of the GPU's `Kernel` functions calls this first. */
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

/* Adds a kernel launch. The source's text is only the kernel's body, in which the operands are named p0, p1 and so
 * on. */
void add_kernel(GpuCommands *c, KernelSource source, int64_t blocks, const GpuOperand *operands, int count);

/* Adds a kernel that only passes its operands to `function`, which is defined in `header` in kernels/cuda/device. */
void add_call(GpuCommands *c, const char *header, const char *function, int64_t blocks, const GpuOperand *operands,
              int count);
#define ADD_CALL(c, header, function, blocks, ...) \
    add_call(c, header, function, blocks, (GpuOperand[]){__VA_ARGS__}, LENGTH(((GpuOperand[]){__VA_ARGS__})))

void add_gemm(GpuCommands *c, CublasGemm gemm);

/* Adds a copy between dense views. If `from` is NULL, it writes zeros. */
void add_copy(GpuCommands *c, View to, const View *from);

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
