/* Fits tanh(x w + b) v to x², then holds the network's second derivative against differences. */
#include <gtape.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 9, HIDDEN = 8, WEIGHTS = 3, STEPS = 3000, MOST_TEMPORARIES = 64 };

static gtape_context *context;
static gtape_tensor *weights[WEIGHTS];
static void *temporaries[MOST_TEMPORARIES];
static int temporary_count;

static void check(int status) {
    if (status != GTAPE_OK) {
        fprintf(stderr, "%s\n", gtape_message(context));
        exit(EXIT_FAILURE);
    }
}

static void *temporary(void *handle) {
    return temporaries[temporary_count++] = handle;
}

static void release_temporaries(void) {
    while (temporary_count > 0) {
        gtape_release(temporaries[--temporary_count]);
    }
}

static gtape_tensor *matrix(int64_t rows, int64_t columns, const double *data) {
    gtape_tensor *tensor = NULL;
    check(gtape_constant(context, GTAPE_FLOAT64, (int64_t[]){rows, columns}, 2, data, rows * columns * 8, &tensor));
    return temporary(tensor);
}

/* `b` is NULL for an op of one input. */
static gtape_tensor *op(const char *name, gtape_tensor *a, gtape_tensor *b) {
    gtape_tensor *y = NULL;
    check(gtape_apply(context, name, NULL, (gtape_tensor *[]){a, b}, b ? 2 : 1, &y, 1));
    return temporary(y);
}

static double number_in(gtape_tensor *tensor) {
    double number = 0;
    check(gtape_read(context, tensor, &number, sizeof number));
    return number;
}

static gtape_tape *recording(int flags) {
    gtape_tape *tape = NULL;
    check(gtape_tape_new(context, flags, &tape));
    check(gtape_tape_start(context, tape));
    return temporary(tape);
}

static gtape_tensor *network(gtape_tensor *x) {
    return op("MatMul", op("Tanh", op("AddV2", op("MatMul", x, weights[0]), weights[1]), NULL), weights[2]);
}

static double train(const double *x, const double *y) {
    gtape_tape *tape = recording(GTAPE_WATCH_VARIABLES);
    gtape_tensor *loss = op("L2Loss", op("Sub", network(matrix(POINTS, 1, x)), matrix(POINTS, 1, y)), NULL);
    gtape_tensor *gradients[WEIGHTS];
    check(gtape_tape_gradient(context, tape, &loss, 1, weights, WEIGHTS, NULL, gradients));
    for (int i = 0; i < WEIGHTS; i++) {
        gtape_tensor *change = op("Mul", matrix(1, 1, &(double){0.02}), temporary(gradients[i]));
        check(gtape_assign(context, weights[i], op("Sub", weights[i], change)));
    }
    const double result = number_in(loss);
    release_temporaries();
    return result;
}

static double second_derivative(double at) {
    gtape_tensor *x = matrix(1, 1, &at);
    gtape_tape *outer = recording(0);
    gtape_tape *inner = recording(0);
    check(gtape_tape_watch(context, outer, x));
    check(gtape_tape_watch(context, inner, x));
    gtape_tensor *y = network(x);
    gtape_tensor *first = NULL;
    gtape_tensor *second = NULL;
    check(gtape_tape_gradient(context, inner, &y, 1, &x, 1, NULL, &first));
    check(gtape_tape_gradient(context, outer, &first, 1, &x, 1, NULL, &second));
    temporary(first);
    return number_in(temporary(second));
}

static double value_at(double x) {
    return number_in(network(matrix(1, 1, &x)));
}

int main(void) {
    context = gtape_open();
    for (int i = 0; i < WEIGHTS; i++) {
        double start[HIDDEN];
        for (int j = 0; j < HIDDEN; j++) {
            start[j] = sin((i + 1) * (j + 1));
        }
        gtape_tensor *initial = i < 2 ? matrix(1, HIDDEN, start) : matrix(HIDDEN, 1, start);
        check(gtape_variable(context, NULL, initial, GTAPE_TRAINABLE, &weights[i]));
    }
    double x[POINTS];
    double y[POINTS];
    for (int i = 0; i < POINTS; i++) {
        x[i] = i / 4.0 - 1;
        y[i] = x[i] * x[i];
    }
    double loss = 0;
    for (int step = 0; step < STEPS; step++) {
        loss = train(x, y);
    }
    const double curvature = second_derivative(0.5);
    const double difference = (value_at(0.501) - 2 * value_at(0.5) + value_at(0.499)) / 1e-6;
    printf("loss %.6f, second derivative %.6f\n", loss, curvature);
    gtape_close(context);
    return loss < 0.005 && fabs(curvature - difference) < 1e-4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
