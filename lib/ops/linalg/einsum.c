/* Einsum, decomposed into diagonals, sums, transposes and one batched matmul. */
#include "ops/families.h"

#include <ctype.h>

/* A string with one label for each axis. A letter is its own label, and the axes of an ellipsis get the bytes 1, 2,
 * ..., counted from its end. */
typedef struct EinsumLabels {
    char at[MAX_RANK + 1];
} EinsumLabels;

typedef struct EinsumTerm {
    Value value;
    EinsumLabels labels;
} EinsumTerm;

static int label_count(const EinsumLabels *labels) {
    return (int)strlen(labels->at);
}

static int label_position(const EinsumLabels *labels, char label) {
    const char *found = strchr(labels->at, label);
    return found ? (int)(found - labels->at) : -1;
}

static void add_label(Arena *arena, EinsumLabels *labels, char label) {
    const int count = label_count(labels);
    if (count == MAX_RANK) {
        fail(arena, "a tensor has more axes than the limit of %d", MAX_RANK);
    }
    labels->at[count] = label;
}

static EinsumLabels joined_labels(Arena *arena, EinsumLabels first, EinsumLabels second) {
    for (const char *label = second.at; *label; label++) {
        add_label(arena, &first, *label);
    }
    return first;
}

/* Returns the labels that are in `filter` if `inside` is true, and else those that are not. */
static EinsumLabels filtered(Arena *arena, EinsumLabels labels, EinsumLabels filter, bool inside) {
    EinsumLabels kept = {0};
    for (const char *label = labels.at; *label; label++) {
        if ((label_position(&filter, *label) >= 0) == inside) {
            add_label(arena, &kept, *label);
        }
    }
    return kept;
}

static int letter_count(const char *subscripts) {
    int count = 0;
    for (; *subscripts; subscripts++) {
        count += isalpha((uint8_t)*subscripts) != 0;
    }
    return count;
}

static EinsumLabels parse_labels(Arena *arena, const char *subscripts, int ellipsis_rank) {
    const char *ellipsis = strstr(subscripts, "...");
    EinsumLabels labels = {0};
    for (const char *c = subscripts; *c; c++) {
        if (c == ellipsis) {
            for (int back = ellipsis_rank; back > 0; back--) {
                add_label(arena, &labels, (char)back);
            }
            c += 2;
        } else if (isalpha((uint8_t)*c)) {
            add_label(arena, &labels, *c);
        } else if (*c != ' ') {
            fail(arena, "the subscripts '%s' are not letters with at most one ellipsis", subscripts);
        }
    }
    return labels;
}

static EinsumTerm parse_term(Graph *g, const char *subscripts, Value x) {
    const bool has_ellipsis = strstr(subscripts, "...");
    const int spare = has_ellipsis ? known_rank(g->arena, x, "an input") - letter_count(subscripts) : 0;
    const EinsumLabels labels = parse_labels(g->arena, subscripts, spare);
    return (EinsumTerm){with_rank(g, x, label_count(&labels), "an input"), labels};
}

static void check_sizes(Arena *arena, const EinsumTerm *a, const EinsumTerm *b) {
    for (int i = 0; i < label_count(&a->labels); i++) {
        const int j = label_position(&b->labels, a->labels.at[i]);
        if (isalpha(a->labels.at[i]) && j >= 0 &&
            !sizes_compatible(a->value->shape->dims[i], b->value->shape->dims[j])) {
            fail(arena, "the subscript '%c' has two sizes in %s and %s", a->labels.at[i],
                 shape_text(arena, a->value->shape), shape_text(arena, b->value->shape));
        }
    }
}

/* Takes the diagonal along a repeated label, and sums over the labels that are not in `needed`. */
static EinsumTerm simplified(Graph *g, EinsumTerm term, EinsumLabels needed) {
    EinsumTerm result = {term.value, {{0}}};
    Ints summed = {0};
    for (int axis = 0; axis < label_count(&term.labels); axis++) {
        const char label = term.labels.at[axis];
        const int first = label_position(&term.labels, label);
        if (first != axis) {
            Value is_diagonal = APPLY(g, "Equal", positions_along(g, term.value, int_scalar(g, first)),
                                      positions_along(g, term.value, int_scalar(g, axis)));
            result.value = where_or_zero(g, is_diagonal, result.value);
        }
        if (first != axis || label_position(&needed, label) < 0) {
            ints_append(g->arena, &summed, axis);
        } else {
            add_label(g->arena, &result.labels, label);
        }
    }
    if (summed.count) {
        result.value = reduced(g, "Sum", result.value, int_vector(g, summed.at, summed.count));
    }
    return result;
}

static Value arranged(Graph *g, EinsumTerm term, EinsumLabels order) {
    int64_t permutation[MAX_RANK];
    for (int i = 0; i < label_count(&order); i++) {
        permutation[i] = label_position(&term.labels, order.at[i]);
    }
    return str_equal(order.at, term.labels.at)
               ? term.value
               : transpose(g, term.value, int_vector(g, permutation, label_count(&order)));
}

/* Reshapes a term to matrices [batch..., free, contracted], and sets `free_sizes` to the sizes of its free axes. */
static Value as_matrices(Graph *g, EinsumTerm term, EinsumLabels batch, EinsumLabels free, EinsumLabels contracted,
                         Value *free_sizes) {
    const int first_free = label_count(&batch);
    const int first_contracted = first_free + label_count(&free);
    Value x = arranged(g, term, joined_labels(g->arena, joined_labels(g->arena, batch, free), contracted));
    *free_sizes = dims_of(g, x, first_free, first_contracted);
    return reshape(g, x,
                   JOIN(g, dims_of(g, x, 0, first_free), span_of(g, x, first_free, first_contracted),
                        span_of(g, x, first_contracted, END)));
}

static EinsumTerm contracted_pair(Graph *g, EinsumTerm a, EinsumTerm b, EinsumLabels output) {
    Arena *arena = g->arena;
    const EinsumLabels shared = filtered(arena, a.labels, b.labels, true);
    const EinsumLabels batch = filtered(arena, output, shared, true);
    const EinsumLabels contracted = filtered(arena, shared, output, false);
    const EinsumLabels free_a = filtered(arena, a.labels, shared, false);
    const EinsumLabels free_b = filtered(arena, b.labels, shared, false);
    Value rows = NULL;
    Value columns = NULL;
    Value left = as_matrices(g, a, batch, free_a, contracted, &rows);
    Value right = as_matrices(g, b, batch, free_b, contracted, &columns);
    Value matmul = APPLY_WITH(g, "BatchMatMulV2", ATTRS(BOOL_ATTR("adj_y", true)), left, conjugate(g, right));
    return (EinsumTerm){reshape(g, matmul, JOIN(g, dims_of(g, matmul, 0, -2), rows, columns)),
                        joined_labels(arena, joined_labels(arena, batch, free_a), free_b)};
}

static EinsumLabels parse_output(Arena *arena, const char *subscripts, EinsumLabels a, EinsumLabels b) {
    int ellipsis_rank = 0;
    while (ellipsis_rank < MAX_RANK &&
           max_i64(label_position(&a, (char)(ellipsis_rank + 1)), label_position(&b, (char)(ellipsis_rank + 1))) >= 0) {
        ellipsis_rank++;
    }
    const EinsumLabels output = parse_labels(arena, subscripts, ellipsis_rank);
    if (ellipsis_rank > 0 && label_position(&output, 1) < 0) {
        fail(arena, "the inputs have an ellipsis, and the output has none");
    }
    for (int i = 0; i < label_count(&output); i++) {
        if (label_position(&a, output.at[i]) < 0 && label_position(&b, output.at[i]) < 0) {
            fail(arena, "no input has the subscript '%c'", output.at[i]);
        }
        if (label_position(&output, output.at[i]) != i) {
            fail(arena, "gtape does not handle a subscript that the output repeats, as it does '%c'", output.at[i]);
        }
    }
    return output;
}

static void decompose_einsum(Graph *g, const Node *n, Value *y) {
    check_when_planned(g, n);
    const char *equation = attr_string(g->arena, n, "equation");
    const char *arrow = strstr(equation, "->");
    const char *comma = strchr(equation, ',');
    if (!arrow || comma > arrow || n->x_count != (comma ? 2 : 1)) {
        fail(g->arena, "the equation '%s' does not fit %d inputs", equation, n->x_count);
    }
    EinsumTerm a = parse_term(g, substring(g->arena, equation, (comma ? comma : arrow) - equation), n->x[0]);
    EinsumTerm b = comma ? parse_term(g, substring(g->arena, comma + 1, arrow - comma - 1), n->x[1]) : a;
    const EinsumLabels output = parse_output(g->arena, arrow + 2, a.labels, b.labels);
    check_sizes(g->arena, &a, &a);
    check_sizes(g->arena, &b, &b);
    check_sizes(g->arena, &a, &b);
    if (comma) {
        const EinsumLabels needed = joined_labels(
            g->arena, output, filtered(g->arena, filtered(g->arena, a.labels, b.labels, true), output, false));
        a = contracted_pair(g, simplified(g, a, needed), simplified(g, b, needed), output);
    }
    *y = arranged(g, simplified(g, a, output), output);
}

const Op einsum_ops[] = {
    {"Einsum", "T*", "output", "equation", NUMBERS, .decompose = decompose_einsum},
    {"XlaEinsum", "T T", "product", "equation", TRAINABLE, OP_IS_NARROW, .decompose = decompose_einsum},
    {0},
};
