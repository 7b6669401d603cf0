/* Short words for the public interface. Each call must succeed. The handles that they return are released when the
 * test ends, and then the context must be empty. */
#ifndef GTAPE_TESTS_API_H
#define GTAPE_TESTS_API_H

#include "api/context.h"
#include "tests/support/harness.h"

extern _Thread_local gtape_context *api;

void api_open(void);
void api_close(void);

/* Releases the handles that were owned after the first `count`. */
void release_since(int count);
int owned_count(void);
void *owned(void *handle);

#define MUST(call) require_ok(call, #call)
void require_ok(int status, const char *call);

/* Requires the status, and `words` in the message. */
void refused(int status, int expected, const char *words);

#define TENSORS(...) (gtape_tensor *[]){__VA_ARGS__}, LENGTH(((gtape_tensor *[]){__VA_ARGS__}))

gtape_tensor *constant_of(const Tensor *tensor);
gtape_tensor *typed(DType type, const char *text);
gtape_tensor *number(double value);
gtape_tensor *doubles(const char *text);
gtape_tensor *trainable(gtape_tensor *initial);

gtape_tensor *applied(const char *op, const char *attributes, gtape_tensor *const *inputs, int count);
#define OP_WITH(op, attributes, ...) applied(op, attributes, TENSORS(__VA_ARGS__))
#define OP(op, ...) OP_WITH(op, NULL, __VA_ARGS__)

/* A tape that is recording, and watches `tensor` unless that is NULL. */
gtape_tape *watching(gtape_tensor *tensor, int flags);
gtape_tensor *slope(gtape_tape *tape, gtape_tensor *target, gtape_tensor *source);

gtape_tensor *placeholder(const char *name, DType type, Shape shape);
gtape_function *traced(const char *names, gtape_tensor *const *outputs, int count);

/* All its outputs, in the test's arena. */
gtape_tensor **called(gtape_function *function, gtape_tensor *const *inputs, int count);
#define CALL(function, ...) called(function, TENSORS(__VA_ARGS__))

/* From testdata/. */
gtape_model *loaded(const char *name, const char *options);
gtape_function *prepared(gtape_model *model, const char *inputs, const char *outputs, const char *wrt);
gtape_tensor *variable_of(gtape_model *model, const char *name);
gtape_tensor *listed(gtape_function *function, int list, int index);

/* The function, written to a file with this extension and loaded from there. */
gtape_model *written_and_loaded(gtape_function *function, const char *extension);

double only_number(gtape_tensor *tensor);
const Tensor *contents(gtape_tensor *tensor);

/* Requires the tensor to be `expected` but for rounding. */
void expect(gtape_tensor *tensor, const char *expected);

#endif
