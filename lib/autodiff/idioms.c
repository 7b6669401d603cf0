#include "autodiff/idioms.h"

#include "autodiff/ties.h"
#include "ops/formula.h"
#include "ops/static_values.h"

#include <math.h>

/* An idiom that has matched. Its rule turns `dy`, which has come back through the moves, into `gradients`. */
typedef struct Found {
    Graph *graph;
    const Node *root;
    Match match;
    Value dy;
    double coefficient; /* The root is this constant times the outer op of `u`. */
    IdiomGradients gradients;
} Found;

static Value named(const Found *f, char letter) {
    return matched(&f->match, letter);
}

static void give(Found *f, Value x, Value gradient) {
    f->gradients.x[f->gradients.count] = x;
    f->gradients.dx[f->gradients.count++] = cast(f->graph, gradient, x->type);
}

static void give_times(Found *f, Value x, Value dy, Value slope) {
    give(f, x, summed_like(f->graph, mul_or_zero(f->graph, cast(f->graph, dy, slope->type), slope), x));
}

/* Applies the rule of `op` to a node that has that op's inputs and attributes, and returns one input's gradient. */
static Value by_rule_of(Graph *g, const Op *op, const Node *n, Value dy, int input) {
    Value *dx = NEW_ARRAY(g->arena, Value, n->x_count);
    bool *varies = NEW_ARRAY(g->arena, bool, n->x_count);
    varies[input] = true;
    op->gradient(g, &(Backward){n, n->x, n->y, &dy, dx, varies});
    return dx[input];
}

static Value through(Graph *g, const Node *n, Value dy, int input) {
    return by_rule_of(g, n->op, n, dy, input);
}

static Value twice(Graph *g, Value x) {
    return scaled(g, widened(g, x), 2);
}

static void square_of_root(Found *f) {
    give(f, named(f, 'x'), summed_like(f->graph, f->dy, named(f, 'x')));
}

static void square_of_magnitude(Found *f) {
    give_times(f, named(f, 'x'), f->dy, twice(f->graph, conjugate(f->graph, named(f, 'x'))));
}

static void square_of_norm(Found *f) {
    Graph *g = f->graph;
    const Op *sum = hash_map_get(&g->catalog->by_name, "Sum");
    f->dy = by_rule_of(g, sum, named(f, 'n')->node, real_part(g, f->dy), 0);
    square_of_magnitude(f);
}

/* This is the quadratic part of Huber's loss. Minimum's own rule breaks a tie, as it does for the linear part. */
static void square_of_bounded_magnitude(Found *f) {
    Graph *g = f->graph;
    const Node *minimum = named(f, 'm')->node;
    Match side = f->match;
    const int bound = match_value(&side, "b", minimum->x[1]);
    give_times(f, named(f, 'x'), through(g, minimum, f->dy, 1 - bound), twice(g, named(f, 'x')));
    give_times(f, named(f, 'b'), through(g, minimum, f->dy, bound), twice(g, named(f, 'b')));
}

/* The guard changes no value, but its Maximum would hide the slope of everything near the zero from a limit. */
static void guarded_root(Found *f) {
    Graph *g = f->graph;
    Value x = named(f, 'x');
    Value dy = masked(g, compared(g, "NotEqual", x, 0), widened(g, f->dy));
    give(f, x, summed_like(g, div_or_zero(g, dy, twice(g, f->root->y[0])), x));
}

static bool follows_product(Value x, int depth) {
    const Node *n = x->node;
    bool follows = op_is(n, "MatMul|BatchMatMul|BatchMatMulV2|BatchMatMulV3|Einsum");
    for (int i = 0;
         i < n->x_count && depth > 0 && !follows && (only_moves(n) || op_is(n, "Identity|Add|AddV2|Sub|Mul|Neg"));
         i++) {
        follows = follows_product(n->x[i], depth - 1);
    }
    return follows;
}

/* A squared distance |a|^2 + |b|^2 - 2ab is zero only up to rounding, so its clamp masks an exact zero too. */
static void root_of_gram_distance(Found *f) {
    enum { TERMS_DEEP = 6 };
    Graph *g = f->graph;
    Value x = named(f, 'x');
    if (op_is(x->node, "Add|AddV2|Sub") && follows_product(x, TERMS_DEEP)) {
        Value dy = masked(g, compared(g, "Greater", x, 0), widened(g, f->dy));
        give(f, x, summed_like(g, div_or_zero(g, dy, twice(g, f->root->y[0])), x));
    }
}

static void log_of_softmax(Found *f) {
    Value x = named(f, 'x');
    give(f, x, through(f->graph, APPLY(f->graph, "LogSoftmax", x)->node, f->dy, 0));
}

static Value sigmoid(Graph *g, Value x) {
    return APPLY(g, "Sigmoid", widened(g, x));
}

static void log_of_sigmoid(Found *f) {
    give_times(f, named(f, 'x'), f->dy, sigmoid(f->graph, neg(f->graph, named(f, 'x'))));
}

static void log_of_complement(Found *f) {
    give_times(f, named(f, 'x'), f->dy, neg(f->graph, sigmoid(f->graph, named(f, 'x'))));
}

static void log_add_exp(Found *f) {
    Graph *g = f->graph;
    Value lead = sub(g, widened(g, named(f, 'a')), widened(g, named(f, 'b')));
    give_times(f, named(f, 'a'), f->dy, sigmoid(g, lead));
    give_times(f, named(f, 'b'), f->dy, sigmoid(g, neg(g, lead)));
}

/* The slope of Exp or Softplus comes from its output, so that the next order meets the same idiom. */
static Value exponent_gradient(const Found *f) {
    Graph *g = f->graph;
    Value y = f->root->y[0];
    return mul_or_zero(g, f->dy, op_is(f->root, "Exp") ? y : neg(g, APPLY(g, "Expm1", neg(g, y))));
}

/* The decay exp(-|x|) is half of a function that is written by parts, such as max(x, 0) + log1p(exp(-|x|)). At 0 the
 * magnitude takes the side that the other half takes, so both follow one smooth branch. */
static void decay_by_parts(Found *f) {
    Graph *g = f->graph;
    Value x = named(f, 'x');
    Value factor = named(f, 'c');
    const TieBreak tie = tie_break_near(f->root, x, f->match.opacity);
    if (tie.side == TIE_UNDECIDED) {
        return;
    }
    Value at_zero = scalar_like(g, x, tie.side);
    at_zero = tie.threshold ? where_or_zero(g, compared(g, "Equal", tie.threshold, 0), at_zero) : at_zero;
    Value sign = where(g, compared(g, "Equal", x, 0), at_zero, APPLY(g, "Sign", x));
    Value dy = exponent_gradient(f);
    if (factor) {
        give_times(f, factor, dy, magnitude(g, x));
    }
    give_times(f, x, dy, factor ? mul(g, factor, sign) : neg(g, sign));
}

/* The minimum is written as a + b less the maximum, so that one node breaks the tie for both. */
static void decay_of_spread(Found *f) {
    Graph *g = f->graph;
    Value dy = exponent_gradient(f);
    give(f, named(f, 'a'), summed_like(g, dy, named(f, 'a')));
    give(f, named(f, 'b'), summed_like(g, dy, named(f, 'b')));
    give(f, named(f, 'm'), scaled(g, dy, -2));
}

/* A pattern for the operand `u` of an outer op, with the rule for both together. A list of these ends in {0}. */
typedef struct Idiom {
    const char *operand;
    void (*rule)(Found *f);
    bool is_ieee; /* It holds under --ieee too, since it hides no NaN that TensorFlow would give. */
} Idiom;

/* tf.norm takes its root in this way, where t is the smallest normal number. */
#define GUARDED_ROOT "SelectV2(Equal(x,0),0,Sqrt(Maximum(x,t)))"

static const Idiom squares[] = {
    {"~Sqrt(x)", square_of_root},
    {"~Pow(x,0.5)", square_of_root},
    {"~" GUARDED_ROOT, square_of_root, true},
    {"~Abs|ComplexAbs(x)", square_of_magnitude, true},
    {"~n=EuclideanNorm(x)", square_of_norm},
    {"~m=Minimum(Abs(x),b)", square_of_bounded_magnitude, true},
    {0},
};

static const Idiom decays[] = {
    {"Neg(Abs(x))", decay_by_parts, true},
    {"Mul(c,Abs(x))", decay_by_parts, true},
    {"Sub(Minimum(a,b),m=Maximum(a,b))", decay_of_spread, true},
    {0},
};

/* The exponential of a decay is left to its own idiom. */
static void softplus(Found *f) {
    for (const Idiom *decay = decays; decay->operand; decay++) {
        if (match_value(&(Match){f->match.opacity}, decay->operand, named(f, 'x'))) {
            return;
        }
    }
    give_times(f, named(f, 'x'), f->dy, sigmoid(f->graph, named(f, 'x')));
}

static const Idiom logarithms[] = {
    {"~Softmax(x)", log_of_softmax},
    {"~Sigmoid(x)", log_of_sigmoid},
    {"Sub(1,~Sigmoid(x))", log_of_complement},
    {"AddV2(1,Exp(x))", softplus},
    {"AddV2(Exp(a),Exp(b))", log_add_exp},
    {"RealDiv(1,AddV2(1,Exp(x)))", log_of_complement},
    {0},
};

static const Idiom logarithms_of_one_plus[] = {{"Exp(x)", softplus}, {"Neg(~Sigmoid(x))", log_of_complement}, {0}};

static const Idiom guards[] = {{GUARDED_ROOT, guarded_root}, {0}};

static const Idiom roots[] = {{"Maximum(x,0)", root_of_gram_distance}, {0}};

/* If an outer op has a factor `k`, its idioms hold with that factor in their upstream gradient. */
static const struct {
    const char *pattern;
    const Idiom *idioms;
} outer_ops[] = {
    {"Square(u)", squares},      {"Mul(u,v)", squares},       {"Mul(u,Mul(k,u))", squares},
    {"Pow(u,2)", squares},       {"Log(u)", logarithms},      {"Log1p(u)", logarithms_of_one_plus},
    {"Exp|Softplus(u)", decays}, {"SelectV2(q,0,r)", guards}, {"Sqrt(u)", roots},
};

static bool is_constant(Opacity opacity, Value value, double *number) {
    value = behind_identities(opacity, value);
    return !is_opaque(opacity, value) && known_scalar(value, number) && isfinite(*number) && *number != 0;
}

/* Returns what a value is a constant multiple of, and multiplies `coefficient` by that constant. */
static Value unscaled(Opacity opacity, Value value, double *coefficient) {
    for (;;) {
        Match m = {opacity};
        double number = -1;
        if (match_value(&m, "Mul(a,b)", value) && is_constant(opacity, matched(&m, 'a'), &number)) {
            value = matched(&m, 'b');
        } else if (matched(&m, 'b') && is_constant(opacity, matched(&m, 'b'), &number)) {
            value = matched(&m, 'a');
        } else if (match_value(&m, "RealDiv(c,d)", value) && is_constant(opacity, matched(&m, 'd'), &number)) {
            value = matched(&m, 'c');
            number = 1 / number;
        } else if (match_value(&m, "Neg(e)", value)) {
            value = matched(&m, 'e');
            number = -1;
        } else {
            return value;
        }
        *coefficient *= number;
    }
}

/* Takes the constants out of a square's factors, and returns whether what is left of the two is the same. */
static bool unscale_square(Found *f) {
    Value *u = &f->match.bound['u' - 'a'];
    Value other = unscaled(f->match.opacity, named(f, 'v') ? named(f, 'v') : *u, &f->coefficient);
    *u = unscaled(f->match.opacity, *u, &f->coefficient);
    const double largest = largest_finite(type_real_part(other->type));
    return fmax(fabs(f->coefficient), 4 / fabs(f->coefficient)) < largest && same_value(f->match.opacity, *u, other);
}

/* A floor that is any higher makes another function, which is flat below it. */
static bool has_only_tiny_floor(const Match *match) {
    Value floor = matched(match, 't');
    double least = 0;
    return !floor || (!is_opaque(match->opacity, floor) && known_scalar(floor, &least) && least <= 0x1p-126);
}

static void apply(Found *f, const Idiom *idiom) {
    Graph *g = f->graph;
    Value factor = named(f, 'k');
    if (factor) {
        give_times(f, factor, f->dy, APPLY(g, "Square", named(f, 'u')));
        f->dy = summed_like(g, mul_or_zero(g, f->dy, factor), named(f, 'u'));
    }
    f->dy = f->coefficient == 1 ? f->dy : scaled(g, f->dy, f->coefficient);
    for (int i = 0; i < f->match.move_count; i++) {
        f->dy = through(g, f->match.moves[i], f->dy, 0);
    }
    idiom->rule(f);
}

/* Most nodes are turned away here, since matching them would slow the start of a large graph. */
static bool may_end_idiom(const Node *n) {
    return op_is(n, "Mul") ? !n->x[0]->known && !n->x[1]->known
                           : op_is(n, "Square|Pow|Log|Log1p|Exp|Softplus|SelectV2|Sqrt");
}

IdiomGradients idiom_gradients(Graph *g, const Node *n, Value dy, Opacity opacity) {
    if (!may_end_idiom(n)) {
        return (IdiomGradients){0};
    }
    for (int i = 0; i < LENGTH(outer_ops); i++) {
        Found f = {g, n, {opacity}, dy, 1};
        if (!match_node(&f.match, outer_ops[i].pattern, n) ||
            (outer_ops[i].idioms == squares && !named(&f, 'k') && !unscale_square(&f))) {
            continue;
        }
        const Match outer = f.match;
        for (const Idiom *idiom = outer_ops[i].idioms; idiom->operand; idiom++) {
            const bool fits = named(&f, 'u') ? match_value(&f.match, idiom->operand, named(&f, 'u'))
                                             : match_node(&f.match, idiom->operand, n);
            if (fits && (idiom->is_ieee || !g->is_ieee) && has_only_tiny_floor(&f.match)) {
                apply(&f, idiom);
                return f.gradients;
            }
            f.match = outer;
        }
    }
    return (IdiomGradients){0};
}
