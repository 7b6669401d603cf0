#include "tests/support/expression.h"

#include "graph/pattern.h"

#include <ctype.h>

enum { MOST_INPUTS = 4, MOST_OUTPUTS = 3 };

typedef struct Reader {
    const char *at;
    gtape_tensor *named['z' - 'a' + 1];
} Reader;

static const char *take(Reader *r, size_t length) {
    r->at += length;
    return formatted(test_arena, "%.*s", (int)length, r->at - length);
}

static gtape_tensor *read_literal(Reader *r) {
    const DType type = *r->at == '#' ? TYPE_INT32 : r->named['x' - 'a']->value.type;
    r->at += *r->at == '#';
    size_t length = 0;
    for (int depth = 0; depth > 0 || !strchr(",)", r->at[length]); length++) {
        depth += (r->at[length] == '[') - (r->at[length] == ']');
    }
    return typed(type, take(r, length));
}

static int outputs_of(const char *op) {
    return str_equal(op, "Svd") ? 3 : is_listed(op, "SelfAdjointEigV2|Eig|Qr|LogMatrixDeterminant") ? 2 : 1;
}

static gtape_tensor *read_expression(Reader *r);

static gtape_tensor *read_call(Reader *r) {
    const char *op = take(r, strcspn(r->at, "{("));
    const char *attributes = NULL;
    if (*r->at == '{') {
        r->at++;
        attributes = take(r, strcspn(r->at, "}"));
        r->at++;
    }
    gtape_tensor *inputs[MOST_INPUTS];
    int count = 0;
    while (*r->at++ != ')') {
        inputs[count++] = read_expression(r);
    }
    gtape_tensor *outputs[MOST_OUTPUTS];
    const int output_count = outputs_of(op);
    MUST(gtape_apply(api, op, attributes, inputs, count, outputs, output_count));
    for (int i = 0; i < output_count; i++) {
        r->named['o' - 'a' + i] = output_count > 1 ? outputs[i] : r->named['o' - 'a' + i];
        owned(outputs[i]);
    }
    return outputs[0];
}

static gtape_tensor *read_expression(Reader *r) {
    if (!islower((unsigned char)*r->at)) {
        return isupper((unsigned char)*r->at) ? read_call(r) : read_literal(r);
    }
    gtape_tensor **slot = &r->named[*r->at++ - 'a'];
    if (*r->at == '=') {
        r->at++;
        *slot = read_expression(r);
    }
    return *slot;
}

gtape_tensor *expression_of(const char *text, gtape_tensor *x) {
    return read_expression(&(Reader){text, .named['x' - 'a'] = x});
}

gtape_tensor *derivative_of(const char *text, gtape_tensor *x, int order) {
    if (order == 0) {
        return expression_of(text, x);
    }
    gtape_tape *tape = watching(x, 0);
    gtape_tensor *gradient = slope(tape, derivative_of(text, x, order - 1), x);
    return gradient ? gradient : OP("ZerosLike", x);
}
