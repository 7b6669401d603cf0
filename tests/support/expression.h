/* Applies an expression through the public interface, so that a test can state a function in one line. */
#ifndef GTAPE_TESTS_EXPRESSION_H
#define GTAPE_TESTS_EXPRESSION_H

#include "api/tensor.h"
#include "tests/support/api.h"

/* An expression is `x`, a literal of x's type, an int32 literal after `#`, or Op{attributes}(a,b), whose attributes are
 * optional. A letter and `=` before an expression name it for later use. An op with several outputs gives its first,
 * and names them all o, p and q. */
gtape_tensor *expression_of(const char *text, gtape_tensor *x);

/* The derivative of that order. Each order is the gradient of the sum of the one before, under a tape of its own. */
gtape_tensor *derivative_of(const char *text, gtape_tensor *x, int order);

#endif
