/* libgtape: TensorFlow's ops and models under a gradient tape. gtape(3) is the reference.
 *
 * - A function that returns `int` and takes a context returns a status. If that is not GTAPE_OK, the call has stored
 *   nothing and changed no handle, and gtape_message says why.
 * - Each handle that a call stores is the caller's, to be given to gtape_release once. Handles keep what they need, so
 *   they may be released in any order.
 * - Strings and buffers are read during the call, and never kept. Names and options are UTF-8. Sizes are in bytes.
 * - One thread uses a context and its handles at a time. Separate contexts share nothing. */
#ifndef GTAPE_H
#define GTAPE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gtape_context gtape_context;
typedef struct gtape_tensor gtape_tensor;
typedef struct gtape_tape gtape_tape;
typedef struct gtape_function gtape_function;
typedef struct gtape_model gtape_model;

/* Statuses. A later release may tell more failures apart. */
enum {
    GTAPE_OK = 0,
    GTAPE_FAILED = 1, /* the op, the model, the numbers or a limit allowed no answer */
    GTAPE_MISUSE = 2  /* a handle, a count or a size is wrong, or the call is out of order */
};

/* Element types, numbered as TensorFlow numbers them. */
enum {
    GTAPE_FLOAT32 = 1,
    GTAPE_FLOAT64 = 2,
    GTAPE_INT32 = 3,
    GTAPE_UINT8 = 4,
    GTAPE_INT16 = 5,
    GTAPE_INT8 = 6,
    GTAPE_STRING = 7,
    GTAPE_COMPLEX64 = 8,
    GTAPE_INT64 = 9,
    GTAPE_BOOL = 10,
    GTAPE_BFLOAT16 = 14,
    GTAPE_UINT16 = 17,
    GTAPE_COMPLEX128 = 18,
    GTAPE_FLOAT16 = 19,
    GTAPE_UINT32 = 22,
    GTAPE_UINT64 = 23
};

/* A rank or a size that a trace leaves open. */
enum { GTAPE_UNKNOWN = -1 };

/* Flags. The first is for a variable, and the others for a tape. */
enum { GTAPE_TRAINABLE = 1, GTAPE_PERSISTENT = 2, GTAPE_WATCH_VARIABLES = 4 };

/* What a function lists. */
enum { GTAPE_INPUTS = 0, GTAPE_OUTPUTS = 1, GTAPE_VARIABLES = 2 };

/* ---- Contexts ---- */

/* NULL when there is no memory. */
gtape_context *gtape_open(void);

/* Frees the context, and every handle that is left in it. Takes NULL. */
void gtape_close(gtape_context *context);

/* As "threads=4 seed=1 memory_limit=1000000000 max_iterations=5000 lost_gradients='warn' device='cuda' tf32=true".
 * A device is cpu, cuda, cuda:N or auto. A GPU is opened at the first computation. tf32 lets it round the float32
 * factors of matmuls and convolutions to TF32. */
int gtape_configure(gtape_context *context, const char *settings);

/* Why the latest failure came. The text lasts until the next call with this context. */
const char *gtape_message(gtape_context *context);

/* The warnings since this was last asked, a line each, or "". The text lasts likewise. */
const char *gtape_warnings(gtape_context *context);

/* Gives up a tensor, a tape, a function or a model. Takes NULL. */
void gtape_release(void *handle);

/* ---- Tensors and ops ---- */

/* Copies `data`, which is in C order. */
int gtape_constant(gtape_context *context, int type, const int64_t *dims, int rank, const void *data, int64_t size,
                   gtape_tensor **tensor);

/* Copies `count` strings of any bytes, in C order. If `sizes` is NULL, each ends at its first NUL. */
int gtape_strings(gtape_context *context, const int64_t *dims, int rank, const char *const *strings,
                  const int64_t *sizes, int64_t count, gtape_tensor **tensor);

/* A tensor that can be assigned to. `name` may be NULL. `flags` is 0 or GTAPE_TRAINABLE. */
int gtape_variable(gtape_context *context, const char *name, gtape_tensor *initial, int flags, gtape_tensor **variable);

/* `value` has the variable's type and shape. No gradient passes through an assignment. */
int gtape_assign(gtape_context *context, gtape_tensor *variable, gtape_tensor *value);

/* Copies the elements out. `size` is exactly theirs. */
int gtape_read(gtape_context *context, gtape_tensor *tensor, void *data, int64_t size);

/* Stores where one string's bytes are, and their number. No NUL follows them. They last until the tensor is released
 * or assigned to. */
int gtape_string_at(gtape_context *context, gtape_tensor *tensor, int64_t index, const char **data, int64_t *size);

int gtape_type(const gtape_tensor *tensor);

/* Returns the rank, and stores the first `capacity` sizes. */
int gtape_shape(const gtape_tensor *tensor, int64_t *dims, int capacity);

/* "" if it has none. The text lasts as long as the tensor. */
const char *gtape_name(const gtape_tensor *tensor);

/* An op by its TensorFlow name. `attributes` is NULL, or as "strides=[1,2,2,1] padding='SAME'". */
int gtape_apply(gtape_context *context, const char *op, const char *attributes, gtape_tensor *const *inputs,
                int input_count, gtape_tensor **outputs, int output_count);

/* ---- Tapes ---- */

/* It starts out stopped. `flags` holds GTAPE_PERSISTENT, GTAPE_WATCH_VARIABLES, both or neither. */
int gtape_tape_new(gtape_context *context, int flags, gtape_tape **tape);

/* Starting a tape that is recording is an error, and so is stopping one that is not. Any number may record at once. */
int gtape_tape_start(gtape_context *context, gtape_tape *tape);
int gtape_tape_stop(gtape_context *context, gtape_tape *tape);

/* Forgets all that was watched and recorded. */
int gtape_tape_reset(gtape_context *context, gtape_tape *tape);

int gtape_tape_watch(gtape_context *context, gtape_tape *tape, gtape_tensor *tensor);

/* The watched variables, in the order in which they were made. Stores NULL past the last. */
int gtape_tape_variable(gtape_context *context, gtape_tape *tape, int index, gtape_tensor **variable);

/* Stores a gradient of the summed targets for each source, or NULL if that is not connected to them. `upstream` has
 * an entry for each target; it or any entry may be NULL, for ones. Unless persistent, the tape stops and is used up. */
int gtape_tape_gradient(gtape_context *context, gtape_tape *tape, gtape_tensor *const *targets, int target_count,
                        gtape_tensor *const *sources, int source_count, gtape_tensor *const *upstream,
                        gtape_tensor **gradients);

/* Stores for each source the derivative of every element of the target, with the target's axes and then the source's.
 * Unconnected sources and the tape's use are as above. */
int gtape_tape_jacobian(gtape_context *context, gtape_tape *tape, gtape_tensor *target, gtape_tensor *const *sources,
                        int source_count, gtape_tensor **jacobians);

/* The same for the second derivatives of the summed target by each source alone, with that source's axes twice. */
int gtape_tape_hessian(gtape_context *context, gtape_tape *tape, gtape_tensor *target, gtape_tensor *const *sources,
                       int source_count, gtape_tensor **hessians);

/* ---- Traces ---- */

/* Until the trace ends, ops, calls and gradients compute nothing, and become part of a function. */
int gtape_trace_begin(gtape_context *context);

/* The next input of the function that is being traced. `name` may be NULL. */
int gtape_placeholder(gtape_context *context, const char *name, int type, const int64_t *dims, int rank,
                      gtape_tensor **tensor);

/* `names` is NULL, or one for each output, as "loss,slope". An output may be NULL. The trace ends even on failure. */
int gtape_trace_end(gtape_context *context, const char *names, gtape_tensor *const *outputs, int output_count,
                    gtape_function **function);

/* ---- Models ---- */

/* Whatever gtape(1) opens. `options` is NULL, or as "signature='predict' tags='serve,gpu' checkpoint='run/step-9'". */
int gtape_load(gtape_context *context, const char *path, const char *options, gtape_model **model);

/* One file's contents, without a checkpoint. */
int gtape_load_bytes(gtape_context *context, const void *data, int64_t size, gtape_model **model);

/* The variable that all of the model's functions read under this name. */
int gtape_model_variable(gtape_context *context, gtape_model *model, const char *name, gtape_tensor **variable);

/* A function from `inputs` to `outputs`, followed by the gradients of their sum by each of `wrt`. Each is a list of
 * names, as "x,labels". An output may be an expression, as "loss = mse(y, target)", or define a name, as
 * "let e = y - target". An input may be new, as "target: float32[?,2]". `wrt` may have globs, exclusions, @inputs,
 * @weights and @trainable. NULL stands for the model's own inputs, its own outputs but for strings, and no
 * gradients. */
int gtape_prepare(gtape_context *context, gtape_model *model, const char *inputs, const char *outputs, const char *wrt,
                  gtape_function **function);

/* ---- Functions ---- */

/* A variable that the function reads, or the name, type and shape of an input or output. Stores NULL past the last. */
int gtape_list(gtape_context *context, gtape_function *function, int list, int index, gtape_tensor **tensor);

/* Applies a function as if it were an op: tapes record it, and traces take it in. */
int gtape_call(gtape_context *context, gtape_function *function, gtape_tensor *const *inputs, int input_count,
               gtape_tensor **outputs, int output_count);

/* Runs it on the caller's buffers, unseen by tapes. An input's size settles its one unknown axis, if it has one.
 * Strings need gtape_call. */
int gtape_run(gtape_context *context, gtape_function *function, const void *const *inputs, const int64_t *input_sizes,
              int input_count, void *const *outputs, const int64_t *output_sizes, int output_count);

/* Writes it as ONNX if the path ends in .onnx, and else as a GraphDef: as text if the path ends in .pbtxt. */
int gtape_write(gtape_context *context, gtape_function *function, const char *path);

/* ---- Gradient rules ----
 *
 * A rule is a function. It takes an operation's inputs, then its outputs, then their upstream gradients, and gives a
 * gradient or NULL for each input. */

/* Gives the rule to each op of this name that is applied from now on, also inside models. NULL removes its rules. */
int gtape_register_gradient(gtape_context *context, const char *op, gtape_function *rule);

/* One operation from `inputs` to `outputs`, however they were computed. Stores tensors equal to `outputs`, whose
 * gradient goes to `inputs` by the rule. */
int gtape_custom_gradient(gtape_context *context, gtape_function *rule, gtape_tensor *const *inputs, int input_count,
                          gtape_tensor *const *outputs, int output_count, gtape_tensor **results);

#ifdef __cplusplus
}
#endif

#endif
