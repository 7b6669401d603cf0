/* Einsum, as diagonals, sums, transposes and one batched product. */
#include "ops/families.h"

#include <ctype.h>

/* Letters label themselves. The axes of an ellipsis get the labels 1, 2, ..., counted from its end. */
typedef struct Labels {
    char at[MAX_RANK + 1];
} Labels;

typedef struct Term {
    Value value;
    Labels labels;
} Term;

static int label_count(const Labels *labels) {
    return (int)strlen(labels->at);
}

static int label_position(const Labels *labels, char label) {
    const char *found = strchr(labels->at, label);
    return found ? (int)(found - labels->at) : -1;
}

static void add_label(Arena *arena, Labels *labels, char label) {
    const int count = label_count(labels);
    if (count == MAX_RANK) {
        fail(arena, "a tensor has more axes than the limit of %d", MAX_RANK);
    }
    labels->at[count] = label;
}

static Labels joined_labels(Arena *arena, Labels first, Labels second) {
    for (const char *label = second.at; *label; label++) {
        add_label(arena, &first, *label);
    }
    return first;
}

/* Those of `labels` that are in `filter`, or those that are not. */
static Labels filtered(Arena *arena, Labels labels, Labels filter, bool inside) {
    Labels kept = {0};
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

static Labels parse_labels(Arena *arena, const char *subscripts, int ellipsis_rank) {
    const char *ellipsis = strstr(subscripts, "...");
    Labels labels = {0};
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

static Term parse_term(Graph *g, const char *subscripts, Value x) {
    const bool has_ellipsis = strstr(subscripts, "...");
    const int spare = has_ellipsis ? known_rank(g->arena, x, "an input") - letter_count(subscripts) : 0;
    const Labels labels = parse_labels(g->arena, subscripts, spare);
    return (Term){with_rank(g, x, label_count(&labels), "an input"), labels};
}

static void check_sizes(Arena *arena, const Term *a, const Term *b) {
    for (int i = 0; i < label_count(&a->labels); i++) {
        const int j = label_position(&b->labels, a->labels.at[i]);
        if (isalpha(a->labels.at[i]) && j >= 0 &&
            !sizes_compatible(a->value->shape->dims[i], b->value->shape->dims[j])) {
            fail(arena, "the subscript '%c' has two sizes in %s and %s", a->labels.at[i],
                 shape_text(arena, a->value->shape), shape_text(arena, b->value->shape));
        }
    }
}

/* Takes the diagonal of a repeated label, and sums over the labels that `needed` lacks. */
static Term simplified(Graph *g, Term term, Labels needed) {
    Term result = {term.value, {{0}}};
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

static Value arranged(Graph *g, Term term, Labels order) {
    int64_t permutation[MAX_RANK];
    for (int i = 0; i < label_count(&order); i++) {
        permutation[i] = label_position(&term.labels, order.at[i]);
    }
    return str_equal(order.at, term.labels.at)
               ? term.value
               : transpose(g, term.value, int_vector(g, permutation, label_count(&order)));
}

/* A term as a batch of matrices [batch..., free, contracted], and the sizes of its free labels. */
static Value as_matrices(Graph *g, Term term, Labels batch, Labels free, Labels contracted, Value *free_sizes) {
    const int first_free = label_count(&batch);
    const int first_contracted = first_free + label_count(&free);
    Value x = arranged(g, term, joined_labels(g->arena, joined_labels(g->arena, batch, free), contracted));
    *free_sizes = dims_of(g, x, first_free, first_contracted);
    return reshape(g, x,
                   JOIN(g, dims_of(g, x, 0, first_free), span_of(g, x, first_free, first_contracted),
                        span_of(g, x, first_contracted, END)));
}

static Term contracted_pair(Graph *g, Term a, Term b, Labels output) {
    Arena *arena = g->arena;
    const Labels shared = filtered(arena, a.labels, b.labels, true);
    const Labels batch = filtered(arena, output, shared, true);
    const Labels contracted = filtered(arena, shared, output, false);
    const Labels free_a = filtered(arena, a.labels, shared, false);
    const Labels free_b = filtered(arena, b.labels, shared, false);
    Value rows = NULL;
    Value columns = NULL;
    Value left = as_matrices(g, a, batch, free_a, contracted, &rows);
    Value right = as_matrices(g, b, batch, free_b, contracted, &columns);
    Value products = APPLY_WITH(g, "BatchMatMulV2", ATTRS(BOOL_ATTR("adj_y", true)), left, conjugate(g, right));
    return (Term){reshape(g, products, JOIN(g, dims_of(g, products, 0, -2), rows, columns)),
                  joined_labels(arena, joined_labels(arena, batch, free_a), free_b)};
}

static Labels parse_output(Arena *arena, const char *subscripts, Labels a, Labels b) {
    int ellipsis_rank = 0;
    while (ellipsis_rank < MAX_RANK &&
           max_i64(label_position(&a, (char)(ellipsis_rank + 1)), label_position(&b, (char)(ellipsis_rank + 1))) >= 0) {
        ellipsis_rank++;
    }
    const Labels output = parse_labels(arena, subscripts, ellipsis_rank);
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
    Term a = parse_term(g, substring(g->arena, equation, (comma ? comma : arrow) - equation), n->x[0]);
    Term b = comma ? parse_term(g, substring(g->arena, comma + 1, arrow - comma - 1), n->x[1]) : a;
    const Labels output = parse_output(g->arena, arrow + 2, a.labels, b.labels);
    check_sizes(g->arena, &a, &a);
    check_sizes(g->arena, &b, &b);
    check_sizes(g->arena, &a, &b);
    if (comma) {
        const Labels needed = joined_labels(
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
