/* Commands: what a step comes to on the GPU. A launch's state is its `Commands`. */
#ifndef GTAPE_KERNELS_CUDA_COMMAND_H
#define GTAPE_KERNELS_CUDA_COMMAND_H

#include "base/text.h"
#include "kernels/cuda/block.h"
#include "kernels/cuda/compiler.h"

typedef enum {
    IN_BUFFER,
    IN_WORKSPACE,
    THE_ALARM, /* of the launch */
    A_NUMBER,
    THE_SEED,
    THE_ITERATION,
} OperandKind;

/* An address or a number, which is known when the command is issued. */
typedef struct Operand {
    OperandKind kind;
    DType type; /* of what an address points to */
    const Buffer *buffer;
    int64_t value; /* an offset in bytes, or the number */
} Operand;

/* How a kernel tells the host that a check has failed. */
typedef struct Alarm {
    uint64_t is_raised;
    int64_t culprit;
} Alarm;

/* Stored by rows, or by columns if it is turned. Strides count elements. */
typedef struct Matrix {
    Operand start;
    int64_t leading_stride;
    int64_t batch_stride;
    bool is_transposed;
} Matrix;

/* c = a b, or c += a b, for each of a batch. c is not turned. */
typedef struct Gemm {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t batch;
    Matrix a;
    Matrix b;
    Matrix c;
    bool adds;
} Gemm;

typedef enum { COMMAND_KERNEL, COMMAND_GEMM, COMMAND_COPY, COMMAND_ON_CPU } CommandKind;

typedef struct Command {
    CommandKind kind;
    int operand_count;
    const Operand *operands; /* a copy has its target, then its source unless it gives zeros */
    int64_t size;            /* a kernel's blocks, or a copy's bytes */
    union {
        KernelSource *kernel;
        const Gemm *gemm;
        const struct Fallback *fallback;
    };
} Command;

typedef struct Commands {
    Arena *arena;
    Launch *launch;
    VECTOR(Command) list;
    bool has_alarm;
    bool has_warned;
} Commands;

/* Each of the GPU's `Kernel`s starts so. */
Commands *commands_for(Arena *arena, Launch *launch);

/* The type's name in the kernels' language. Fails for one that the GPU lacks. */
const char *device_type(Arena *arena, DType type);

static inline Operand operand_of(View view) {
    return (Operand){IN_BUFFER, view_type(view), view.buffer, view.offset * type_size(view_type(view))};
}

static inline Operand operand_moved(Operand operand, int64_t elements) {
    operand.value += elements * type_size(operand.type);
    return operand;
}

static inline Operand number_operand(int64_t number) {
    return (Operand){A_NUMBER, .value = number};
}

Operand claim_room(Commands *c, DType type, int64_t count);
Operand claim_alarm(Commands *c);

/* The source's text is the body alone, and calls the operands p0, p1 and so on. */
void add_kernel(Commands *c, KernelSource source, int64_t blocks, const Operand *operands, int count);

/* A kernel that hands its operands to `function`, from that header in kernels/cuda/device. */
void add_call(Commands *c, const char *header, const char *function, int64_t blocks, const Operand *operands,
              int count);
#define ADD_CALL(c, header, function, blocks, ...) \
    add_call(c, header, function, blocks, (Operand[]){__VA_ARGS__}, LENGTH(((Operand[]){__VA_ARGS__})))

void add_gemm(Commands *c, Gemm gemm);

/* Between dense views. From NULL, zeros. */
void add_copy(Commands *c, View to, const View *from);

static inline int64_t blocks_for(int64_t threads) {
    return ceil_div(threads, BLOCK_THREADS);
}

/* Kernels count in 32 bits where that leaves room to step past the end. */
static inline DType index_type(int64_t largest) {
    return largest < 1 << 30 ? TYPE_INT32 : TYPE_INT64;
}

/* How many of a run of `count` elements one thread can take as an aligned pack. The step's operands are dense. */
int lanes_for(const Step *step, int64_t count);

#endif
