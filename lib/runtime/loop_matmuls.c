#include "runtime/loop_matmuls.h"

#include "base/text.h"
#include "graph/copy.h"
#include "runtime/program.h"

enum {
    ENOUGH_ROWS = 256, /* A matmul needs about this many rows to run at its full rate. */
    /* An iteration may give at most this many rows. Copying more between cores can cost more than it saves. */
    FEW_ROWS = 16,
    FEWEST_ITERATIONS = 4, /* Collecting fewer iterations than this is not worth it. */
    SMALL_BYTES = 64 << 10,
    /* A GPU pays for each launch, so it collects a whole loop, as far as this many rows, and these shares of all its
     * memory and of the part that is free. */
    MOST_REMOTE_ROWS = 1 << 14,
    SHARE_OF_TOTAL = 64,
    SHARE_OF_FREE = 8,
};

enum { LEFT, RIGHT, MATMUL_OPERANDS, ACCUMULATOR = MATMUL_OPERANDS, ADDER_INPUTS };

/* One matmul whose result each iteration adds to a carried accumulator. */
typedef struct LoopMatmul {
    const Node *matmul;
    const Node *sum;
    int carried;
    int64_t capacity;                     /* At most this many iterations are collected. */
    int64_t allotted;                     /* `rows` has room for this many. */
    int64_t iterations;                   /* This many iterations have been collected so far. */
    RuntimeTensor *rows[MATMUL_OPERANDS]; /* These are NULL while nothing is collected. */
    /* This program computes accumulator + leftᵀ right. */
    Program *adder;
} LoopMatmul;

typedef VECTOR(LoopMatmul) LoopMatmulList;

static int *count_reads(Arena *arena, const Function *f) {
    int *reads = NEW_ARRAY(arena, int, f->graph->value_count);
    for (int id = 0; id < f->graph->nodes.count; id++) {
        const Node *n = f->graph->nodes.items[id];
        for (int i = 0; i < n->x_count && !n->is_composite; i++) {
            reads[value_resolved(n->x[i])->id]++;
        }
    }
    for (int i = 0; i < f->results.count; i++) {
        reads[value_resolved(f->results.items[i])->id]++;
    }
    return reads;
}

static int64_t bytes_of(Value value) {
    return shape_count(value->shape) * type_size(value->type);
}

static bool is_filled_matrix(Value value) {
    return rank_of(value) == 2 && shape_count(value->shape) > 0;
}

static bool may_batch(Arena *arena, const Node *matmul) {
    return attr_bool(arena, matmul, "transpose_a") && !attr_bool(arena, matmul, "transpose_b") &&
           is_filled_matrix(matmul->x[LEFT]) && is_filled_matrix(matmul->x[RIGHT]);
}

/* Returns how many iterations to collect. On the CPU their rows take at most twice the memory of the matmul's result,
 * unless that is small. */
static int64_t capacity_for(int64_t remote_room, const Node *matmul) {
    const int64_t rows = matmul->x[LEFT]->shape->dims[0];
    const int64_t iteration_bytes = bytes_of(matmul->x[LEFT]) + bytes_of(matmul->x[RIGHT]);
    if (remote_room > 0) {
        return min_i64(MOST_REMOTE_ROWS / rows, remote_room / iteration_bytes);
    }
    const int64_t room = max_i64(2 * bytes_of(matmul->y[0]), SMALL_BYTES);
    return rows <= FEW_ROWS ? min_i64(ENOUGH_ROWS / rows, room / iteration_bytes) : 0;
}

/* Collects the matmuls that are added to one carried value. Returns true only if the body's result is its parameter
 * plus such matmuls, and nothing else reads any part of that sum. */
static bool find_matmuls(Arena *arena, const Function *body, const int *reads, int carried, int64_t remote_room,
                         LoopMatmulList *terms) {
    Values summands = {0};
    const Node *sum = value_made_by(body->results.items[carried], "AddV2");
    bool has_parameter = false;
    PUSH(arena, &summands, body->results.items[carried]);
    while (sum && summands.count > 0) {
        Value summand = value_resolved(summands.items[--summands.count]);
        const Node *matmul = value_made_by(summand, "MatMul");
        const int64_t capacity = matmul && may_batch(arena, matmul) ? capacity_for(remote_room, matmul) : 0;
        if (reads[summand->id] != 1) {
            return false;
        }
        if (summand == body->parameters.items[carried]) {
            has_parameter = true;
        } else if (value_made_by(summand, "AddV2")) {
            PUSH(arena, &summands, summand->node->x[0]);
            PUSH(arena, &summands, summand->node->x[1]);
        } else if (capacity >= FEWEST_ITERATIONS) {
            PUSH(arena, terms, (LoopMatmul){matmul, sum, carried, capacity});
        } else {
            return false;
        }
    }
    return has_parameter;
}

static Program *compile_adder(Arena *arena, Runtime *runtime, const LoopMatmul *m) {
    Graph *g = graph_new(arena, m->sum->graph->catalog);
    Value *x = NEW_ARRAY(arena, Value, ADDER_INPUTS);
    for (int i = 0; i < ADDER_INPUTS; i++) {
        x[i] = graph_input(g, m->sum->y[0]->type, &UNKNOWN_SHAPE);
    }
    Value matmul = graph_copy_node(g, m->matmul, x)->y[0];
    const Origin *outer = set_origin(arena, m->sum->origin);
    Value sum = APPLY(g, "AddV2", x[ACCUMULATOR], matmul);
    set_origin(arena, outer);
    return program_new_nested(arena, runtime, g, &(Values){x, ADDER_INPUTS, ADDER_INPUTS}, &(Values){&sum, 1, 1},
                              (RowRoles){0});
}

static void keep_matmul(Arena *arena, LoopMatmuls *matmuls, const LoopMatmul *candidate) {
    LoopMatmul *m = CLONE(arena, LoopMatmul, candidate);
    m->adder = compile_adder(arena, matmuls->runtime, m);
    for (int i = 0; i < MATMUL_OPERANDS; i++) {
        PUSH(arena, &matmuls->matmul_operands, m->matmul->x[i]);
    }
    PUSH(arena, &matmuls->terms, m);
}

/* The collected rows take memory that a user's limit may not spare, and a watcher must see each iteration's true
 * results. */
static bool may_collect(const Runtime *runtime) {
    return runtime->style == PLAN_TUNED && !runtime->watcher.watch &&
           !arena_context(runtime->arena)->settings.is_limit_given;
}

/* Returns the bytes that each matmul may collect on a remote device, or 0 on the CPU. */
static int64_t remote_room_for(Arena *arena, const Remote *remote, const Function *body) {
    int64_t matmuls = 0;
    for (int id = 0; remote && id < body->graph->nodes.count; id++) {
        const Node *n = body->graph->nodes.items[id];
        matmuls += str_equal(n->op->name, "MatMul") && may_batch(arena, n);
    }
    return matmuls ? 1 + min_i64(remote->total_bytes / SHARE_OF_TOTAL, remote->capacity / SHARE_OF_FREE) / matmuls : 0;
}

LoopMatmuls loop_matmuls_find(Arena *arena, Runtime *runtime, const Node *loop, bool *live) {
    const Function *condition = &loop->flow->functions[LOOP_CONDITION];
    const Function *body = &loop->flow->functions[LOOP_BODY];
    LoopMatmuls matmuls = {runtime};
    if (!may_collect(runtime)) {
        return matmuls;
    }
    Arena *scratch = arena_child(arena);
    const int *condition_reads = count_reads(scratch, condition);
    const int *body_reads = count_reads(scratch, body);
    const int64_t remote_room = remote_room_for(scratch, runtime->device->remote, body);
    for (int i = 0; i < loop->flow->carried; i++) {
        Value tested = condition->parameters.items[i];
        const DType type = loop->y[i]->type;
        LoopMatmulList terms = {0};
        if (live[i] && (type == TYPE_FLOAT32 || type == TYPE_FLOAT64) && !(tested && condition_reads[tested->id]) &&
            find_matmuls(scratch, body, body_reads, i, remote_room, &terms)) {
            live[i] = false;
            for (int at = 0; at < terms.count; at++) {
                keep_matmul(arena, &matmuls, &terms.items[at]);
            }
        }
    }
    arena_free(scratch);
    return matmuls;
}

static void add_matmul(Runtime *runtime, const LoopMatmul *m, RuntimeTensor *const *matmul_operands,
                       RuntimeTensor **state) {
    RuntimeTensor *const operands[ADDER_INPUTS] = {matmul_operands[LEFT], matmul_operands[RIGHT], state[m->carried]};
    program_execute(m->adder, operands, &state[m->carried]);
    runtime_tensor_release(runtime, operands[ACCUMULATOR]);
}

static void forget_rows(Runtime *runtime, LoopMatmul *m) {
    for (int i = 0; i < MATMUL_OPERANDS; i++) {
        runtime_tensor_release(runtime, m->rows[i]);
        m->rows[i] = NULL;
    }
    m->iterations = m->allotted = 0;
}

static void settle(Runtime *runtime, LoopMatmul *m, RuntimeTensor **state) {
    if (m->iterations == 0) {
        return;
    }
    for (int i = 0; i < MATMUL_OPERANDS; i++) {
        m->rows[i]->tensor.shape.dims[0] = m->iterations * m->matmul->x[i]->shape->dims[0];
    }
    add_matmul(runtime, m, m->rows, state);
    forget_rows(runtime, m);
}

/* A GPU's capacity is far more than a short loop needs, so there the room doubles as it fills. */
static void allot_more(Runtime *runtime, LoopMatmul *m) {
    const int64_t wanted = runtime->home == ON_HOST ? m->capacity : max_i64(2 * m->allotted, FEWEST_ITERATIONS);
    m->allotted = min_i64(wanted, m->capacity);
    for (int i = 0; i < MATMUL_OPERANDS; i++) {
        Value declared = m->matmul->x[i];
        RuntimeTensor *earlier = m->rows[i];
        const Shape all = SHAPE(m->allotted * declared->shape->dims[0], declared->shape->dims[1]);
        m->rows[i] = runtime_tensor_new(runtime, runtime->home, declared->type, &all);
        if (earlier) {
            runtime_copy(runtime, m->rows[i]->tensor.data, earlier->tensor.data, m->iterations * bytes_of(declared));
            runtime_tensor_release(runtime, earlier);
        }
    }
}

static void collect(Runtime *runtime, LoopMatmul *m, RuntimeTensor *const *matmul_operands, RuntimeTensor **state) {
    const Value *declared = m->matmul->x;
    /* An element of a list need not have the shape that its reader declares. */
    if (!shape_equal(&matmul_operands[LEFT]->tensor.shape, declared[LEFT]->shape) ||
        !shape_equal(&matmul_operands[RIGHT]->tensor.shape, declared[RIGHT]->shape)) {
        add_matmul(runtime, m, matmul_operands, state);
        return;
    }
    if (m->iterations == m->allotted) {
        allot_more(runtime, m);
    }
    for (int i = 0; i < MATMUL_OPERANDS; i++) {
        const Tensor *rows = &runtime_tensor_on(runtime, runtime->home, matmul_operands[i])->tensor;
        runtime_copy(runtime, (char *)m->rows[i]->tensor.data + m->iterations * tensor_bytes(rows), rows->data,
                     (int64_t)tensor_bytes(rows));
    }
    if (++m->iterations == m->capacity) {
        settle(runtime, m, state);
    }
}

void loop_matmuls_add(const LoopMatmuls *matmuls, RuntimeTensor *const *matmul_operands, RuntimeTensor **state) {
    for (int i = 0; i < matmuls->terms.count; i++, matmul_operands += MATMUL_OPERANDS) {
        collect(matmuls->runtime, matmuls->terms.items[i], matmul_operands, state);
    }
}

void loop_matmuls_settle(const LoopMatmuls *matmuls, RuntimeTensor **state) {
    for (int i = 0; i < matmuls->terms.count; i++) {
        settle(matmuls->runtime, matmuls->terms.items[i], state);
    }
}

void loop_matmuls_recover(const LoopMatmuls *matmuls) {
    for (int i = 0; i < matmuls->terms.count; i++) {
        program_recover(matmuls->terms.items[i]->adder);
        forget_rows(matmuls->runtime, matmuls->terms.items[i]);
    }
}
