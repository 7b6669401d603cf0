#include "runtime/loop_matmuls.h"

#include "runtime/program.h"

#include <string.h>

enum {
    ENOUGH_ROWS = 256,     /* for a product to run at its full rate */
    FEW_ROWS = 16,         /* an iteration's. Copying more between cores can cost more than it saves. */
    FEWEST_ITERATIONS = 4, /* that are worth collecting */
    SMALL_BYTES = 64 << 10,
};

enum { LEFT, RIGHT, FACTORS, TOTAL = FACTORS, OPERANDS };

/* One product that each iteration adds to a total. */
typedef struct Term {
    const Node *product;
    const Node *sum;
    int carried;
    int64_t capacity;             /* in iterations */
    int64_t iterations;           /* collected so far */
    RuntimeTensor *rows[FACTORS]; /* NULL while there are none */
    Program *adder;
} Term;

typedef VECTOR(Term) Terms;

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

/* How many iterations' rows to collect. They take at most twice the room of their product, unless that is small. */
static int64_t capacity_for(Arena *arena, const Node *product) {
    if (!attr_bool(arena, product, "transpose_a") || attr_bool(arena, product, "transpose_b") ||
        !is_filled_matrix(product->x[LEFT]) || !is_filled_matrix(product->x[RIGHT])) {
        return 0;
    }
    const int64_t rows = product->x[LEFT]->shape->dims[0];
    const int64_t iteration_bytes = bytes_of(product->x[LEFT]) + bytes_of(product->x[RIGHT]);
    const int64_t room = max_i64(2 * bytes_of(product->y[0]), SMALL_BYTES);
    return rows <= FEW_ROWS ? min_i64(ENOUGH_ROWS / rows, room / iteration_bytes) : 0;
}

/* Whether result `carried` is its parameter plus such products, with nothing else reading any part of that sum. */
static bool find_terms(Arena *arena, const Function *body, const int *reads, int carried, Terms *terms) {
    Values addends = {0};
    const Node *sum = value_made_by(body->results.items[carried], "AddV2");
    bool has_parameter = false;
    PUSH(arena, &addends, body->results.items[carried]);
    while (sum && addends.count > 0) {
        Value addend = value_resolved(addends.items[--addends.count]);
        const Node *product = value_made_by(addend, "MatMul");
        const int64_t capacity = product ? capacity_for(arena, product) : 0;
        if (reads[addend->id] != 1) {
            return false;
        }
        if (addend == body->parameters.items[carried]) {
            has_parameter = true;
        } else if (value_made_by(addend, "AddV2")) {
            PUSH(arena, &addends, addend->node->x[0]);
            PUSH(arena, &addends, addend->node->x[1]);
        } else if (capacity >= FEWEST_ITERATIONS) {
            PUSH(arena, terms, (Term){product, sum, carried, capacity});
        } else {
            return false;
        }
    }
    return has_parameter;
}

static Program *compile_adder(Arena *arena, Runtime *runtime, const Term *term) {
    Graph *g = graph_new(arena, term->sum->graph->catalog);
    Value *x = NEW_ARRAY(arena, Value, OPERANDS);
    for (int i = 0; i < OPERANDS; i++) {
        x[i] = graph_input(g, term->sum->y[0]->type, &UNKNOWN_SHAPE);
    }
    const Origin *outer = set_origin(arena, term->product->origin);
    Value product = graph_add(g, term->product->op, term->product->attrs, x, FACTORS)->y[0];
    set_origin(arena, term->sum->origin);
    Value sum = APPLY(g, "AddV2", x[TOTAL], product);
    set_origin(arena, outer);
    return program_new(arena, runtime, g, &(Values){x, OPERANDS, OPERANDS}, &(Values){&sum, 1, 1});
}

static void add_term(Arena *arena, LoopMatmuls *totals, const Term *found) {
    Term *term = CLONE(arena, Term, found);
    term->adder = compile_adder(arena, totals->runtime, term);
    for (int i = 0; i < FACTORS; i++) {
        PUSH(arena, &totals->factors, term->product->x[i]);
    }
    PUSH(arena, &totals->terms, term);
}

/* The rows take memory that a user's limit may need, and a watcher must see each iteration's true results. */
static bool may_collect(const Runtime *runtime) {
    return runtime->style == PLAN_TUNED && runtime->home == ON_HOST && !runtime->watcher.watch &&
           !arena_context(runtime->arena)->settings.is_limit_given;
}

LoopMatmuls loop_matmuls_find(Arena *arena, Runtime *runtime, const Node *loop, bool *live) {
    const Function *condition = &loop->flow->functions[LOOP_CONDITION];
    const Function *body = &loop->flow->functions[LOOP_BODY];
    LoopMatmuls totals = {runtime};
    if (!may_collect(runtime)) {
        return totals;
    }
    Arena *scratch = arena_child(arena);
    const int *condition_reads = count_reads(scratch, condition);
    const int *body_reads = count_reads(scratch, body);
    for (int i = 0; i < loop->flow->carried; i++) {
        Value tested = condition->parameters.items[i];
        const DType type = loop->y[i]->type;
        Terms terms = {0};
        if (live[i] && (type == TYPE_FLOAT32 || type == TYPE_FLOAT64) && !(tested && condition_reads[tested->id]) &&
            find_terms(scratch, body, body_reads, i, &terms)) {
            live[i] = false;
            for (int at = 0; at < terms.count; at++) {
                add_term(arena, &totals, &terms.items[at]);
            }
        }
    }
    arena_free(scratch);
    return totals;
}

static void add_product(Runtime *runtime, const Term *term, RuntimeTensor *const *factors, RuntimeTensor **state) {
    RuntimeTensor *const operands[OPERANDS] = {factors[LEFT], factors[RIGHT], state[term->carried]};
    program_execute(term->adder, operands, &state[term->carried]);
    runtime_tensor_release(runtime, operands[TOTAL]);
}

static void forget_rows(Runtime *runtime, Term *term) {
    for (int i = 0; i < FACTORS; i++) {
        runtime_tensor_release(runtime, term->rows[i]);
        term->rows[i] = NULL;
    }
    term->iterations = 0;
}

static void settle(Runtime *runtime, Term *term, RuntimeTensor **state) {
    if (term->iterations == 0) {
        return;
    }
    for (int i = 0; i < FACTORS; i++) {
        term->rows[i]->tensor.shape.dims[0] = term->iterations * term->product->x[i]->shape->dims[0];
    }
    add_product(runtime, term, term->rows, state);
    forget_rows(runtime, term);
}

static void collect(Runtime *runtime, Term *term, RuntimeTensor *const *factors, RuntimeTensor **state) {
    const Value *declared = term->product->x;
    /* An element of a list need not have the shape that its reader declares. */
    if (!shape_equal(&factors[LEFT]->tensor.shape, declared[LEFT]->shape) ||
        !shape_equal(&factors[RIGHT]->tensor.shape, declared[RIGHT]->shape)) {
        add_product(runtime, term, factors, state);
        return;
    }
    for (int i = 0; i < FACTORS; i++) {
        const Tensor *rows = &factors[i]->tensor;
        if (term->iterations == 0) {
            const Shape all = SHAPE(term->capacity * rows->shape.dims[0], rows->shape.dims[1]);
            term->rows[i] = runtime_tensor_new(runtime, ON_HOST, rows->type, &all);
        }
        memcpy((char *)term->rows[i]->tensor.data + term->iterations * tensor_bytes(rows), rows->data,
               tensor_bytes(rows));
    }
    if (++term->iterations == term->capacity) {
        settle(runtime, term, state);
    }
}

void loop_matmuls_add(const LoopMatmuls *totals, RuntimeTensor *const *factors, RuntimeTensor **state) {
    for (int i = 0; i < totals->terms.count; i++, factors += FACTORS) {
        collect(totals->runtime, totals->terms.items[i], factors, state);
    }
}

void loop_matmuls_settle(const LoopMatmuls *totals, RuntimeTensor **state) {
    for (int i = 0; i < totals->terms.count; i++) {
        settle(totals->runtime, totals->terms.items[i], state);
    }
}

void loop_matmuls_recover(const LoopMatmuls *totals) {
    for (int i = 0; i < totals->terms.count; i++) {
        program_recover(totals->terms.items[i]->adder);
        forget_rows(totals->runtime, totals->terms.items[i]);
    }
}
