#include "kernels/cpu/map/jit.h"

#include <math.h>
#include <sys/mman.h>

/* The operands in a recipe: the instruction's inputs A, B and C, its result Y, temporaries T and U, and constants. */
typedef enum {
    ZERO,
    A,
    B,
    C,
    Y,
    T,
    U,
    ONE,
    SIGN_BIT,
    MINUS_INFINITY,
    /* Only float32 has these, which round it to bfloat16. */
    QUIET_NAN,
    LOWEST_BIT,
    LAST_KEPT_BIT,
    UNDER_HALF_A_UNIT,
    KEPT_BITS,
    RECIPE_OPERANDS
} RecipeOperand;

/* A recipe is the list of vector instructions for one scalar instruction. Only `b` can be a constant other than ZERO.
 * Only a recipe's last line may write Y, since Y may share an input's register. */
typedef struct RecipeLine {
    VectorOp op;
    RecipeOperand y, a, b, mask;
} RecipeLine;

enum { MAX_RECIPE_LINES = 7 };

/* These must give the same bits as the definitions in kernels/math/scalar.h. An instruction without a recipe is left to
 * the interpreter. */
static const RecipeLine RECIPES[SCALAR_COUNT][MAX_RECIPE_LINES] = {
    [SCALAR_CAST] = {{VECTOR_KEEP, Y, A, ONE}},
    [SCALAR_NEG] = {{VECTOR_XOR, Y, A, SIGN_BIT}},
    [SCALAR_ABS] = {{VECTOR_LOAD, T, .b = SIGN_BIT}, {VECTOR_AND_NOT, Y, T, A}},
    [SCALAR_FLOOR] = {{VECTOR_FLOOR, Y, .b = A}},
    [SCALAR_CEIL] = {{VECTOR_CEIL, Y, .b = A}},
    [SCALAR_ROUND] = {{VECTOR_ROUND, Y, .b = A}},
    [SCALAR_NOT] = {{MASK_NOT, Y, A, ZERO}},
    [SCALAR_IS_NAN] = {{VECTOR_UNEQUAL, Y, A, A}},
    [SCALAR_IS_FINITE] = {{VECTOR_SUB, T, A, A}, {VECTOR_EQUAL, Y, T, ZERO}},
    [SCALAR_SQRT] = {{VECTOR_SQRT, Y, .b = A}},
    [SCALAR_RSQRT] = {{VECTOR_SQRT, T, .b = A}, {VECTOR_LOAD, U, .b = ONE}, {VECTOR_DIV, Y, U, T}},
    [SCALAR_ADD] = {{VECTOR_ADD, Y, A, B}},
    [SCALAR_SUB] = {{VECTOR_SUB, Y, A, B}},
    [SCALAR_MUL] = {{VECTOR_MUL, Y, A, B}},
    [SCALAR_MUL_OR_ZERO] = {{VECTOR_UNEQUAL, T, A, ZERO},
                            {VECTOR_UNEQUAL, U, B, ZERO},
                            {MASK_AND, T, T, U},
                            {VECTOR_MUL, U, A, B},
                            {VECTOR_KEEP, Y, T, U}},
    [SCALAR_MAXIMUM] = {{VECTOR_MAX, T, A, B}, {VECTOR_UNEQUAL, U, A, A}, {VECTOR_BLEND, Y, T, A, U}},
    [SCALAR_MINIMUM] = {{VECTOR_MIN, T, A, B}, {VECTOR_UNEQUAL, U, A, A}, {VECTOR_BLEND, Y, T, A, U}},
    [SCALAR_AND] = {{MASK_AND, Y, A, B}},
    [SCALAR_OR] = {{MASK_OR, Y, A, B}},
    [SCALAR_EQUAL] = {{VECTOR_EQUAL, Y, A, B}},
    [SCALAR_NOT_EQUAL] = {{VECTOR_UNEQUAL, Y, A, B}},
    [SCALAR_LESS] = {{VECTOR_LESS, Y, A, B}},
    [SCALAR_LESS_EQUAL] = {{VECTOR_LESS_EQUAL, Y, A, B}},
    [SCALAR_DIV] = {{VECTOR_DIV, Y, A, B}},
    [SCALAR_DIV_OR_ZERO] = {{VECTOR_OR, T, B, SIGN_BIT},
                            {VECTOR_UNEQUAL, T, T, MINUS_INFINITY},
                            {VECTOR_UNEQUAL, U, A, ZERO},
                            {MASK_AND, T, T, U},
                            {VECTOR_DIV, U, A, B},
                            {VECTOR_KEEP, Y, T, U}},
    [SCALAR_SELECT] = {{VECTOR_BLEND, Y, C, B, A}},
};

/* In a register, a bfloat16 is the float32 of the same value. */
static const RecipeLine WIDENING[MAX_RECIPE_LINES] = {{VECTOR_LOAD, Y, .b = A}};
static const RecipeLine NARROWING[MAX_RECIPE_LINES] = {
    {VECTOR_AND, T, A, LAST_KEPT_BIT},          {VECTOR_MIN_BITS, T, T, LOWEST_BIT}, {VECTOR_ADD_BITS, T, T, A},
    {VECTOR_ADD_BITS, T, T, UNDER_HALF_A_UNIT}, {VECTOR_AND, T, T, KEPT_BITS},       {VECTOR_UNEQUAL, U, A, A},
    {VECTOR_BLEND, Y, T, QUIET_NAN, U}};

/* These tables hold a whole vector of each constant, from ONE on. */
#define EIGHT(x) x, x, x, x, x, x, x, x
#define SIXTEEN(x) EIGHT(x), EIGHT(x)
static const uint32_t FLOAT_CONSTANTS[][WIDTH_AVX512 / sizeof(float)] = {
    {SIXTEEN(0x3F800000)}, {SIXTEEN(0x80000000)}, {SIXTEEN(0xFF800000)}, {SIXTEEN(0x7FC00000)},
    {SIXTEEN(1)},          {SIXTEEN(0x10000)},    {SIXTEEN(0x7FFF)},     {SIXTEEN(0xFFFF0000)}};
static const double DOUBLE_CONSTANTS[][WIDTH_AVX512 / sizeof(double)] = {{EIGHT(1)}, {EIGHT(-0.0)}, {EIGHT(-INFINITY)}};

static const RecipeLine *recipe_of(const Map *map, const Instruction *in) {
    return in->type == TYPE_BFLOAT16                          ? NARROWING
           : map->code[in->operands[0]].type == TYPE_BFLOAT16 ? WIDENING
                                                              : RECIPES[in->scalar];
}

bool can_compile(const Map *map, int instruction, DType type) {
    const Instruction *in = &map->code[instruction];
    const DType last = map->code[in->operands[max_i64(scalar_arity(in->scalar) - 1, 0)]].type;
    const bool is_logic = in->scalar == SCALAR_NOT || in->scalar == SCALAR_AND || in->scalar == SCALAR_OR;
    if (in->scalar == SCALAR_CAST && (last == TYPE_BFLOAT16 || in->type == TYPE_BFLOAT16)) {
        return type == TYPE_FLOAT32 && (last == type || in->type == type);
    }
    if (in->scalar == SCALAR_CAST) {
        return last == TYPE_BOOL && in->type == type;
    }
    return RECIPES[in->scalar]->op && last == (is_logic ? TYPE_BOOL : type);
}

/* These are the fixed vector registers. The numbers of T and U name AVX-512 mask registers too. An operand in memory is
 * loaded into a staging register from STAGED_A on, or into T or U if it is a mask. */
enum { REGISTER_ZERO, REGISTER_T, REGISTER_U, STAGED_A, LAST_LANES = 3 /* a mask register */ };

/* These bit sets are the registers that may be allocated to values. */
static const uint32_t AVX_HOMES = 0xFFC0;
static const uint32_t AVX512_HOMES = 0xFFFFFF00;
static const uint32_t AVX512_MASK_HOMES = 0xF0;

/* The first four are the arguments of a CompiledLoop. COLUMN holds `last_lanes` until the loop begins. */
#define CURSORS RDI
#define ROWS RSI
#define ROW_BYTES RDX
#define COLUMN RCX
#define VECTORS_END R8
#define CONSTANTS R9

/* These registers hold the row pointers of the first ports. Those of any further ports are loaded through RAX. */
static const Gpr PORT_REGISTERS[] = {R10, R11, RBX, RBP, R12, R13, R14, R15};

enum { NO_PORT = -1 };

/* Where a value is kept. */
typedef struct ValueHome {
    int port;
    X86Operand place; /* a register or a stack slot, for a value without a port */
    int last_use;
} ValueHome;

typedef struct JitCompiler {
    const JitBlock *block;
    Width width;
    int size;
    Text code;
    ValueHome *homes; /* for each value */
    uint32_t taken;   /* a bit for each register in use */
    int32_t stack_bytes;
    bool is_tail; /* compiling a row's remainder, which AVX takes one element at a time, broadcast to all lanes */
} JitCompiler;

static void emit(JitCompiler *c, VectorOp op, int y, X86Operand b) {
    x86_vector(&c->code, c->width, c->size, (VectorInstruction){op, y, .b = b});
}

static bool is_mask(const JitCompiler *c, int value) {
    return c->block->map->code[value].type == TYPE_BOOL;
}

static X86Operand cursor_field(int port, size_t offset) {
    return in_memory(CURSORS, (int32_t)(port * sizeof(PortCursor) + offset));
}

static X86Operand element_of(JitCompiler *c, int port) {
    if (port >= LENGTH(PORT_REGISTERS)) {
        x86_integer(&c->code, INTEGER_LOAD, RAX, cursor_field(port, offsetof(PortCursor, at)));
    }
    X86Operand element = in_memory(port < LENGTH(PORT_REGISTERS) ? PORT_REGISTERS[port] : RAX, 0);
    element.index = c->block->ports.items[port].is_broadcast ? RSP : COLUMN;
    return element;
}

/* Loads or stores a port. `op` is the instruction for a whole vector, which is adapted for broadcasts and
 * remainders. */
static void pass_port(JitCompiler *c, VectorOp op, int y, int port) {
    VectorInstruction in = {op, y, .b = element_of(c, port)};
    if (c->block->ports.items[port].is_broadcast) {
        in.op = VECTOR_BROADCAST;
    } else if (c->is_tail && c->width == WIDTH_AVX512) {
        in.mask = LAST_LANES;
    } else if (c->is_tail) {
        in.op = op == VECTOR_LOAD ? VECTOR_BROADCAST : VECTOR_STORE_FIRST;
    }
    x86_vector(&c->code, c->width, c->size, in);
}

/* Loads a value if it is in memory, and returns the register that holds it. */
static int fetch(JitCompiler *c, int value, int operand) {
    const ValueHome *home = &c->homes[value];
    const int staging = (is_mask(c, value) ? REGISTER_T : STAGED_A) + operand;
    if (home->port != NO_PORT) {
        pass_port(c, VECTOR_LOAD, staging, home->port);
    } else if (home->place.is_memory) {
        emit(c, is_mask(c, value) ? MASK_LOAD : VECTOR_LOAD, staging, home->place);
    } else {
        return home->place.number;
    }
    return staging;
}

static void release_if_dead(JitCompiler *c, int value, int at) {
    const ValueHome *home = &c->homes[value];
    if (home->port == NO_PORT && !home->place.is_memory && home->last_use == at) {
        c->taken &= ~(1U << home->place.number);
    }
}

static X86Operand new_place(JitCompiler *c, int value) {
    const uint32_t homes = c->width == WIDTH_AVX ? AVX_HOMES : is_mask(c, value) ? AVX512_MASK_HOMES : AVX512_HOMES;
    if (homes & ~c->taken) {
        const int unused = __builtin_ctz(homes & ~c->taken);
        c->taken |= 1U << unused;
        return in_register(unused);
    }
    c->stack_bytes += (int32_t)c->width;
    return in_memory(RSP, c->stack_bytes - (int32_t)c->width);
}

static void compile_instruction(JitCompiler *c, int at) {
    const Instruction *in = &c->block->map->code[at];
    int registers[RECIPE_OPERANDS] = {[ZERO] = REGISTER_ZERO, [T] = REGISTER_T, [U] = REGISTER_U};
    for (int i = 0; i < scalar_arity(in->scalar); i++) {
        registers[A + i] = fetch(c, in->operands[i], i);
        release_if_dead(c, in->operands[i], at);
    }
    const X86Operand place = c->homes[at].place = new_place(c, at);
    registers[Y] = place.is_memory ? REGISTER_T : place.number;
    const RecipeLine *recipe = recipe_of(c->block->map, in);
    for (const RecipeLine *line = recipe; line < recipe + MAX_RECIPE_LINES && line->op; line++) {
        const X86Operand b = line->b >= ONE ? in_memory(CONSTANTS, (int32_t)(line->b - ONE) * WIDTH_AVX512)
                                            : in_register(registers[line->b]);
        x86_vector(&c->code, c->width, c->size,
                   (VectorInstruction){line->op, registers[line->y], registers[line->a], b, registers[line->mask]});
    }
    if (place.is_memory) {
        emit(c, is_mask(c, at) ? MASK_STORE : VECTOR_STORE, registers[Y], place);
    }
    for (int port = 0; port < c->block->ports.count; port++) {
        if (c->block->ports.items[port].value == at) {
            pass_port(c, VECTOR_STORE, registers[Y], port);
        }
    }
    release_if_dead(c, at, at);
}

static void compile_columns(JitCompiler *c, Gpr end, bool is_tail) {
    c->is_tail = is_tail;
    c->stack_bytes = 0;
    x86_integer(&c->code, INTEGER_COMPARE, COLUMN, in_register(end));
    const size_t body = x86_jump(&c->code, JUMP_UNLESS_LESS, 0);
    for (int at = c->block->first; at < c->block->end; at++) {
        if (c->block->map->code[at].scalar != SCALAR_LOAD) {
            compile_instruction(c, at);
        }
    }
    x86_with_number(&c->code, NUMBER_ADD, COLUMN, is_tail && c->width == WIDTH_AVX ? c->size : (int32_t)c->width);
    x86_integer(&c->code, INTEGER_COMPARE, COLUMN, in_register(end));
    x86_jump(&c->code, JUMP_IF_LESS, body);
    x86_land(&c->code, body);
}

static void compile_rows(JitCompiler *c) {
    x86_integer(&c->code, INTEGER_XOR, COLUMN, in_register(COLUMN));
    compile_columns(c, VECTORS_END, false);
    compile_columns(c, ROW_BYTES, true);
    for (int port = 0; port < c->block->ports.count; port++) {
        const bool is_held = port < LENGTH(PORT_REGISTERS);
        if (!is_held) {
            x86_integer(&c->code, INTEGER_LOAD, RAX, cursor_field(port, offsetof(PortCursor, row_step)));
        }
        x86_integer(&c->code, is_held ? INTEGER_ADD : INTEGER_ADD_TO, is_held ? PORT_REGISTERS[port] : RAX,
                    cursor_field(port, is_held ? offsetof(PortCursor, row_step) : offsetof(PortCursor, at)));
    }
    x86_with_number(&c->code, NUMBER_ADD, ROWS, -1);
    x86_jump(&c->code, JUMP_IF_NONZERO, 0);
}

/* The body is compiled before the prologue, since it decides how much stack is needed. */
static Text compile_function(JitCompiler *c) {
    compile_rows(c);
    const int held = (int)min_i64(c->block->ports.count, LENGTH(PORT_REGISTERS));
    Text code = {c->code.arena};
    x86_enter(&code);
    for (int port = 0; port < held; port++) {
        x86_push(&code, PORT_REGISTERS[port]);
        x86_integer(&code, INTEGER_LOAD, PORT_REGISTERS[port], cursor_field(port, offsetof(PortCursor, at)));
    }
    x86_with_number(&code, NUMBER_ADD, RSP, -c->stack_bytes);
    x86_integer(&code, INTEGER_LOAD, VECTORS_END, in_register(ROW_BYTES));
    x86_with_number(&code, NUMBER_AND, VECTORS_END, -(int32_t)c->width);
    x86_load_address(&code, CONSTANTS, c->size == sizeof(float) ? (const void *)FLOAT_CONSTANTS : DOUBLE_CONSTANTS);
    x86_vector(&code, c->width, c->size, (VectorInstruction){VECTOR_XOR, REGISTER_ZERO, 0, in_register(0)});
    if (c->width == WIDTH_AVX512) {
        x86_vector(&code, c->width, c->size, (VectorInstruction){MASK_FROM_GPR, LAST_LANES, .b = in_register(COLUMN)});
    }
    text_append(&code, c->code.data, c->code.size);
    x86_with_number(&code, NUMBER_ADD, RSP, c->stack_bytes);
    for (int left = held; left > 0; left--) {
        x86_pop(&code, PORT_REGISTERS[left - 1]);
    }
    x86_return(&code);
    return code;
}

static ValueHome *find_homes(Arena *arena, const JitBlock *block) {
    ValueHome *homes = NEW_ARRAY(arena, ValueHome, block->end);
    for (int at = block->first; at < block->end; at++) {
        homes[at] = (ValueHome){NO_PORT, .last_use = at};
        for (int i = 0; i < scalar_arity(block->map->code[at].scalar); i++) {
            homes[block->map->code[at].operands[i]].last_use = at;
        }
    }
    for (int port = 0; port < block->ports.count; port++) {
        const int value = block->ports.items[port].value;
        if (!jit_block_computes(block, value)) {
            homes[value].port = port;
        }
    }
    return homes;
}

static void unmap_code(void *resource) {
    const Bytes *mapping = resource;
    munmap((void *)mapping->data, mapping->size);
}

/* Maps the code as executable, and shares it among equal loops. No memory is ever writable and executable at once. */
static void *installed(Cpu *cpu, const Text *code) {
    enum { MAX_JIT_LOOPS = 4096 }; /* each loop keeps a page until the device is closed */
    void *memory = hash_map_find(&cpu->compiled, code->data, code->size);
    if (memory || cpu->compiled.count == MAX_JIT_LOOPS) {
        return memory;
    }
    Bytes *mapping = NEW(cpu->device.arena, Bytes);
    memory = mmap(NULL, code->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        return NULL;
    }
    *mapping = (Bytes){memcpy(memory, code->data, code->size), code->size};
    arena_defer(cpu->device.arena, unmap_code, mapping);
    cpu->compiles = mprotect(memory, code->size, PROT_READ | PROT_EXEC) == 0;
    hash_map_store(cpu->device.arena, &cpu->compiled, memory, code->size, memory);
    return cpu->compiles ? memory : NULL;
}

CompiledLoop compile_jit_block(Arena *scratch, Cpu *cpu, const JitBlock *block) {
    if (!cpu->compiles) {
        return NULL;
    }
    JitCompiler c = {block,
                     cpu->isa == ISA_AVX512 ? WIDTH_AVX512 : WIDTH_AVX,
                     type_size(block->type),
                     {scratch},
                     find_homes(scratch, block)};
    const Text code = compile_function(&c);
    return (CompiledLoop)installed(cpu, &code);
}
