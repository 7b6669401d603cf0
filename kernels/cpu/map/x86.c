#include "kernels/cpu/map/x86.h"

/* These are the opcode maps, and the prefixes that select an opcode's data type, numbered as in the VEX encoding. */
enum { TABLE_0F = 1, TABLE_0F38, TABLE_0F3A };
enum { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 };

enum { REX = 0x40, REX_WIDE = 0x48, VEX = 0xC4, VEX_WHOLE_VECTOR = 4, EVEX = 0x62 };

typedef struct X86Encoding {
    uint8_t table;
    uint8_t opcode; /* for float32; outside TABLE_0F, the opcode for float64 is one higher */
    bool has_mode;
    uint8_t mode; /* the immediate byte, which selects a comparison or a rounding */
    bool is_integer;
} X86Encoding;

static const X86Encoding ENCODINGS[VECTOR_OPS] = {
    [VECTOR_ADD] = {TABLE_0F, 0x58},
    [VECTOR_SUB] = {TABLE_0F, 0x5C},
    [VECTOR_MUL] = {TABLE_0F, 0x59},
    [VECTOR_DIV] = {TABLE_0F, 0x5E},
    [VECTOR_MAX] = {TABLE_0F, 0x5F},
    [VECTOR_MIN] = {TABLE_0F, 0x5D},
    [VECTOR_AND] = {TABLE_0F, 0x54},
    [VECTOR_AND_NOT] = {TABLE_0F, 0x55},
    [VECTOR_OR] = {TABLE_0F, 0x56},
    [VECTOR_XOR] = {TABLE_0F, 0x57},
    [VECTOR_ADD_BITS] = {TABLE_0F, 0xFE, .is_integer = true},
    [VECTOR_MIN_BITS] = {TABLE_0F38, 0x3B, .is_integer = true},
    [VECTOR_EQUAL] = {TABLE_0F, 0xC2, true, 0},
    [VECTOR_UNEQUAL] = {TABLE_0F, 0xC2, true, 4},
    [VECTOR_LESS] = {TABLE_0F, 0xC2, true, 1},
    [VECTOR_LESS_EQUAL] = {TABLE_0F, 0xC2, true, 2},
    [VECTOR_BLEND] = {TABLE_0F3A, 0x4A, true},
    [VECTOR_KEEP] = {TABLE_0F, 0x54},
    [MASK_AND] = {TABLE_0F, 0x54},
    [MASK_OR] = {TABLE_0F, 0x56},
    [MASK_NOT] = {TABLE_0F, 0xC2, true, 0},
    [VECTOR_LOAD] = {TABLE_0F, 0x10},
    [VECTOR_BROADCAST] = {TABLE_0F38, 0x18},
    [VECTOR_SQRT] = {TABLE_0F, 0x51},
    [VECTOR_FLOOR] = {TABLE_0F3A, 0x08, true, 9},
    [VECTOR_CEIL] = {TABLE_0F3A, 0x08, true, 10},
    [VECTOR_ROUND] = {TABLE_0F3A, 0x08, true, 12},
    [VECTOR_STORE] = {TABLE_0F, 0x11},
    [VECTOR_STORE_FIRST] = {TABLE_0F, 0x11},
    [MASK_LOAD] = {TABLE_0F, 0x10},
    [MASK_STORE] = {TABLE_0F, 0x11},
};

/* These are the opcodes for AVX-512's mask registers. All are in TABLE_0F. */
static const uint8_t MASK_OPCODES[VECTOR_OPS] = {
    [MASK_AND] = 0x41,  [MASK_OR] = 0x45,    [MASK_NOT] = 0x44,
    [MASK_LOAD] = 0x90, [MASK_STORE] = 0x91, [MASK_FROM_GPR] = 0x92,
};

static void put(Text *code, unsigned byte) {
    text_append(code, &(uint8_t){byte}, 1);
}

static void put_number(Text *code, int32_t number) {
    text_append(code, &number, sizeof number);
}

/* Returns the fourth bit of each of the three register numbers. These bits go into the REX, VEX or EVEX prefix. */
static unsigned high_bits(int y, X86Operand b) {
    return (y >> 3 & 1) << 2 | b.index >> 3 << 1 | (b.number >> 3 & 1);
}

/* Emits the ModRM byte and what follows it. A memory operand always gets a SIB byte and a displacement, so that no base
 * register is a special case. AVX-512 scales an 8-bit displacement, so only 0 is written in that form. */
static void put_operands(Text *code, int y, X86Operand b) {
    enum { SHORT_OFFSET = 0x44, LONG_OFFSET = 0x84, REGISTER = 0xC0 };
    if (!b.is_memory) {
        put(code, REGISTER | (y & 7) << 3 | (b.number & 7));
        return;
    }
    const bool is_short = b.offset == 0;
    put(code, (is_short ? SHORT_OFFSET : LONG_OFFSET) | (y & 7) << 3);
    put(code, (b.index & 7) << 3 | (b.number & 7));
    text_append(code, &b.offset, is_short ? 1 : sizeof b.offset);
}

static int first_source(VectorInstruction in) {
    return in.op < VECTOR_LOAD ? in.a : 0;
}

static unsigned type_prefix(X86Encoding s, bool is_double) {
    return is_double || s.is_integer || s.table != TABLE_0F ? PREFIX_66 : PREFIX_NONE;
}

static void put_vex(Text *code, unsigned table, unsigned form, unsigned opcode, VectorInstruction in) {
    put(code, VEX);
    put(code, (~high_bits(in.y, in.b) & 7) << 5 | table);
    put(code, (~first_source(in) & 15) << 3 | form);
    put(code, opcode);
    put_operands(code, in.y, in.b);
}

static void put_avx(Text *code, bool is_double, VectorInstruction in) {
    const X86Encoding s = ENCODINGS[in.op];
    const unsigned form = in.op == VECTOR_STORE_FIRST ? (is_double ? PREFIX_F2 : PREFIX_F3)
                                                      : VEX_WHOLE_VECTOR | type_prefix(s, is_double);
    put_vex(code, s.table, form, s.opcode + (is_double && s.table != TABLE_0F), in);
    if (s.has_mode) {
        put(code, in.op == VECTOR_BLEND ? in.mask << 4 : s.mode);
    }
}

static void put_mask_op(Text *code, VectorInstruction in) {
    const unsigned form = in.op == MASK_AND || in.op == MASK_OR ? VEX_WHOLE_VECTOR : PREFIX_NONE;
    put_vex(code, TABLE_0F, form, MASK_OPCODES[in.op],
            in.op == MASK_NOT ? (VectorInstruction){in.op, in.y, .b = in_register(in.a)} : in);
}

/* In the EVEX encoding register numbers have a fifth bit, which like the fourth is stored inverted. */
static void put_avx512(Text *code, bool is_double, VectorInstruction in) {
    enum { BLEND_BY_MASK = 0x65, ALWAYS_SET = 4, WHOLE_VECTOR = 0x40, CLEARS_THE_REST = 0x80 };
    const bool is_blend = in.op == VECTOR_BLEND;
    const X86Encoding s = is_blend ? (X86Encoding){TABLE_0F38, BLEND_BY_MASK} : ENCODINGS[in.op];
    const unsigned fifth_of_b = in.b.is_memory ? 0 : in.b.number >> 4;
    put(code, EVEX);
    put(code, (~(high_bits(in.y, in.b) << 1 | fifth_of_b << 2 | in.y >> 4) & 15) << 4 | s.table);
    put(code, is_double << 7 | (~first_source(in) & 15) << 3 | ALWAYS_SET | type_prefix(s, is_double));
    put(code, (in.op == VECTOR_LOAD && in.mask ? CLEARS_THE_REST : 0) | WHOLE_VECTOR | (first_source(in) < 16) << 3 |
                  in.mask);
    put(code, s.opcode + (is_double && s.table != TABLE_0F && !is_blend));
    put_operands(code, in.y, in.b);
    if (s.has_mode) {
        put(code, s.mode);
    }
}

void x86_vector(Text *code, Width width, int size, VectorInstruction in) {
    if (width == WIDTH_AVX) {
        put_avx(code, size == sizeof(double), in);
    } else if (MASK_OPCODES[in.op]) {
        put_mask_op(code, in);
    } else {
        put_avx512(code, size == sizeof(double),
                   in.op == VECTOR_KEEP ? (VectorInstruction){VECTOR_LOAD, in.y, .b = in.b, in.a} : in);
    }
}

static void put_wide(Text *code, unsigned opcode, int y, X86Operand b) {
    put(code, REX_WIDE | high_bits(y, b));
    put(code, opcode);
    put_operands(code, y, b);
}

void x86_integer(Text *code, IntegerOp op, Gpr y, X86Operand b) {
    put_wide(code, op, y, b);
}

void x86_with_number(Text *code, NumberOp op, Gpr y, int32_t number) {
    put_wide(code, 0x81, op, in_register(y));
    put_number(code, number);
}

/* Emits an instruction whose register is part of the opcode. */
static void put_short(Text *code, unsigned prefix, unsigned opcode, Gpr y) {
    put(code, prefix | y >> 3);
    put(code, opcode | (y & 7));
}

void x86_load_address(Text *code, Gpr y, const void *address) {
    put_short(code, REX_WIDE, 0xB8, y);
    text_append(code, &address, sizeof address);
}

void x86_push(Text *code, Gpr saved) {
    put_short(code, REX, 0x50, saved);
}

void x86_pop(Text *code, Gpr saved) {
    put_short(code, REX, 0x58, saved);
}

size_t x86_jump(Text *code, Jump jump, size_t target) {
    put(code, 0x0F);
    put(code, jump);
    put_number(code, (int32_t)target - (int32_t)(code->size + sizeof(int32_t)));
    return code->size;
}

void x86_land(Text *code, size_t jump_end) {
    const int32_t distance = (int32_t)(code->size - jump_end);
    memcpy(code->data + jump_end - sizeof distance, &distance, sizeof distance);
}

void x86_enter(Text *code) {
    static const uint8_t endbr64[] = {0xF3, 0x0F, 0x1E, 0xFA};
    text_append(code, endbr64, sizeof endbr64);
}

void x86_return(Text *code) {
    static const uint8_t vzeroupper_ret[] = {0xC5, 0xF8, 0x77, 0xC3};
    text_append(code, vzeroupper_ret, sizeof vzeroupper_ret);
}
