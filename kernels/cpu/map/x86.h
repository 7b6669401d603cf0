/* Encodes the few x86-64 instructions that the JIT needs. */
#ifndef GTAPE_KERNELS_CPU_MAP_X86_H
#define GTAPE_KERNELS_CPU_MAP_X86_H

#include "base/text.h"

/* The size of a vector in bytes. AVX keeps a mask in a vector register, whereas AVX-512 has mask registers. */
typedef enum { WIDTH_AVX = 32, WIDTH_AVX512 = 64 } Width;

/* The general-purpose registers. As the index of a memory operand, RSP means no index. */
typedef enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 } Gpr;

/* A register, general or vector, or the memory at base + index + offset. */
typedef struct X86Operand {
    bool is_memory;
    int number; /* of the register, or of the base */
    Gpr index;
    int32_t offset;
} X86Operand;

static inline X86Operand in_register(int number) {
    return (X86Operand){false, number, RSP, 0};
}

static inline X86Operand in_memory(Gpr base, int32_t offset) {
    return (X86Operand){true, (int)base, RSP, offset};
}

/* Vector instructions compute y = f(a, b) in each lane. A comparison gives a mask. */
typedef enum {
    VECTOR_NONE,
    VECTOR_ADD,
    VECTOR_SUB,
    VECTOR_MUL,
    VECTOR_DIV,
    VECTOR_MAX, /* b, unless a > b */
    VECTOR_MIN,
    VECTOR_AND,
    VECTOR_AND_NOT, /* ~a & b */
    VECTOR_OR,
    VECTOR_XOR,
    VECTOR_ADD_BITS, /* These two take the lanes for unsigned integers of 32 bits. */
    VECTOR_MIN_BITS,
    VECTOR_EQUAL,
    VECTOR_UNEQUAL, /* true if either is NaN */
    VECTOR_LESS,
    VECTOR_LESS_EQUAL,
    VECTOR_BLEND, /* b where `mask` holds, else a */
    VECTOR_KEEP,  /* b where the mask a holds, else 0 */
    MASK_AND,
    MASK_OR,
    MASK_NOT, /* of a; b is a vector of zeros */

    /* These read only b. */
    VECTOR_LOAD,
    VECTOR_BROADCAST,
    VECTOR_SQRT,
    VECTOR_FLOOR,
    VECTOR_CEIL,
    VECTOR_ROUND,
    MASK_LOAD,
    MASK_FROM_GPR, /* AVX-512 only */

    /* These store y at b. */
    VECTOR_STORE,
    VECTOR_STORE_FIRST, /* one lane; AVX only */
    MASK_STORE,
    VECTOR_OPS
} VectorOp;

typedef struct VectorInstruction {
    VectorOp op;
    int y, a;
    X86Operand b;
    int mask; /* in AVX-512 it also masks a load or store, and there 0 means all lanes */
} VectorInstruction;

/* Emits a vector instruction on floats of `size` bytes. */
void x86_vector(Text *code, Width width, int size, VectorInstruction instruction);

/* Integer instructions compute y = f(y, b) on 64 bits. The values are their opcodes. */
typedef enum {
    INTEGER_ADD_TO = 0x01, /* b += y */
    INTEGER_ADD = 0x03,
    INTEGER_XOR = 0x33,
    INTEGER_COMPARE = 0x3B,
    INTEGER_LOAD = 0x8B,
} IntegerOp;

typedef enum { NUMBER_ADD = 0, NUMBER_AND = 4 } NumberOp;

void x86_integer(Text *code, IntegerOp op, Gpr y, X86Operand b);
void x86_with_number(Text *code, NumberOp op, Gpr y, int32_t number);
void x86_load_address(Text *code, Gpr y, const void *address);
void x86_push(Text *code, Gpr saved);
void x86_pop(Text *code, Gpr saved);

typedef enum { JUMP_IF_NONZERO = 0x85, JUMP_IF_LESS = 0x8C, JUMP_UNLESS_LESS = 0x8D } Jump;

/* Emits a jump, and returns the offset of its end. For a forward jump, pass that offset to x86_land at the target. */
size_t x86_jump(Text *code, Jump jump, size_t target);
void x86_land(Text *code, size_t jump_end);

void x86_enter(Text *code);
void x86_return(Text *code);

#endif
