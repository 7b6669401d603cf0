/* Contexts: their settings, their handles, their threads and their memory. */
#include "api/object.h"
#include "tests/support/api.h"

#include <malloc.h>
#include <pthread.h>

TEST(wrong_handles_are_refused) {
    gtape_context *other = gtape_open();
    gtape_tensor *foreign = NULL;
    gtape_tensor *y = NULL;
    ck_assert_int_eq(gtape_constant(other, GTAPE_FLOAT64, NULL, 0, &(double){1}, sizeof(double), &foreign), GTAPE_OK);
    refused(gtape_apply(api, "Neg", NULL, &foreign, 1, &y, 1), GTAPE_MISUSE, "another context");
    gtape_close(other);
    refused(gtape_apply(api, "Neg", NULL, &y, 1, &y, 1), GTAPE_MISUSE, "an input is NULL");
    refused(gtape_apply(api, "Neg", NULL, NULL, -1, &y, 1), GTAPE_MISUSE, "is -1");
    refused(gtape_apply(api, NULL, NULL, NULL, 0, &y, 1), GTAPE_MISUSE, "name is NULL");
    refused(gtape_apply(api, "Neg", NULL, TENSORS(number(1)), NULL, 1), GTAPE_MISUSE, "outputs is NULL");
    refused(gtape_tape_start(api, (gtape_tape *)number(1)), GTAPE_MISUSE, "is not a tape");
    const gtape_tensor *tape = (gtape_tensor *)watching(NULL, GTAPE_PERSISTENT);
    ck_assert_int_eq(gtape_type(tape), 0);
    ck_assert_int_eq(gtape_shape(tape, NULL, 0), GTAPE_UNKNOWN);
    ck_assert_str_eq(gtape_name(tape), "");
    ck_assert_int_eq(gtape_trace_begin(NULL), GTAPE_MISUSE);
    ck_assert_str_eq(gtape_message(NULL), "the context is NULL");
}

/* The address sanitizer reports what is left. */
TEST(closing_frees_all_that_is_left) {
    gtape_context *own = api;
    ck_assert_ptr_nonnull(api = gtape_open());
    gtape_tape *tapes[2];
    gtape_model *model = NULL;
    for (int i = 0; i < LENGTH(tapes); i++) {
        MUST(gtape_tape_new(api, 0, &tapes[i]));
        MUST(gtape_tape_start(api, tapes[i]));
        MUST(gtape_trace_begin(api));
    }
    MUST(gtape_load(api, "testdata/affine", NULL, &model));
    gtape_function *f = NULL;
    MUST(gtape_prepare(api, model, NULL, NULL, "x", &f));
    gtape_close(api);
    api = own;
}

TEST(settings_set_the_limits) {
    gtape_function *power = prepared(loaded("power_v2.pb", NULL), "x,n", NULL, NULL);
    gtape_tensor *inputs[] = {number(2), typed(TYPE_INT32, "5")};
    gtape_tensor *y = NULL;
    refused(gtape_configure(api, "max_iterations=4 threads=0"), GTAPE_FAILED, "threads must be an integer from 1");
    refused(gtape_configure(api, "lost_gradients='ignore'"), GTAPE_FAILED, "'warn' or 'error'");
    refused(gtape_configure(api, "device='tpu'"), GTAPE_FAILED, "'tpu' is not one of");
    refused(gtape_configure(api, "speed=1"), GTAPE_FAILED, "'speed' is none of");
    expect(*called(power, inputs, 2), "32");
    MUST(gtape_configure(api, "max_iterations=4 memory_limit=1000000"));
    refused(gtape_call(api, power, inputs, 2, &y, 1), GTAPE_FAILED, "max_iterations");
    refused(gtape_apply(api, "Fill", NULL, TENSORS(typed(TYPE_INT32, "[1000000]"), inputs[0]), &y, 1), GTAPE_FAILED,
            "memory_limit");
}

TEST(tf32_is_off_until_it_is_set_and_stays_as_it_was_set) {
    const Settings *settings = &api->core.settings;
    refused(gtape_configure(api, "tf32=1"), GTAPE_FAILED, "tf32 must be true or false");
    refused(gtape_configure(api, "tf32=[true]"), GTAPE_FAILED, "tf32 must be true or false");
    refused(gtape_configure(api, "tf32=true device='tpu'"), GTAPE_FAILED, "'tpu' is not one of");
    ck_assert(!settings->allows_tf32);
    MUST(gtape_configure(api, "tf32=true"));
    MUST(gtape_configure(api, "threads=1"));
    ck_assert(settings->allows_tf32);
    MUST(gtape_configure(api, "tf32=false"));
    ck_assert(!settings->allows_tf32);
}

TEST(the_callers_locale_is_left_as_it_was) {
    const locale_t own = newlocale(LC_ALL_MASK, "C.UTF-8", NULL);
    uselocale(own);
    expect(OP_WITH("LeakyRelu", "alpha=0.5", number(-1)), "-0.5");
    refused(gtape_configure(api, "?"), GTAPE_FAILED, "?");
    ck_assert_ptr_eq(uselocale(LC_GLOBAL_LOCALE), own);
    freelocale(own);
}

TEST(plans_for_ever_new_shapes_are_not_all_kept) {
    enum { SHAPES = 6000 };
    int64_t most_living = 0;
    for (int size = 1; size <= SHAPES; size++) {
        OP("Neg", constant_of(&(Tensor){TYPE_FLOAT64, SHAPE(0, size), ""}));
        release_since(0);
        most_living = max_i64(most_living, api->living);
    }
    ck_assert_int_lt(most_living, SHAPES * 3 / 4);
}

/* Takes one step of gradient descent on (w x - 3 x)², for a new x. */
static void train(gtape_tensor *w, int step) {
    const int mark = owned_count();
    gtape_tensor *x = number(1 + step % 7 / 7.0);
    gtape_tape *tape = watching(NULL, GTAPE_WATCH_VARIABLES);
    gtape_tensor *loss = OP("SquaredDifference", OP("Mul", w, x), OP("Mul", number(3), x));
    MUST(gtape_assign(api, w, OP("Sub", w, OP("Mul", number(0.1), slope(tape, loss, w)))));
    release_since(mark);
}

/* Runs a matrix product that is large enough for the context's own threads, a model, a failure and some training. */
static void *work_alone(void *result) {
    api_open();
    MUST(gtape_configure(api, "threads=2"));
    gtape_tensor *ones = OP("Fill", constant_of(&(Tensor){TYPE_INT32, SHAPE(2), (int32_t[]){200, 200}}), number(1));
    gtape_tensor *total =
        OP("Sum", OP("MatMul", ones, ones), constant_of(&(Tensor){TYPE_INT32, SHAPE(2), (int32_t[]){0, 1}}));
    gtape_model *model = NULL;
    MUST(gtape_load(api, "testdata/calls.pb", NULL, &model));
    gtape_tensor *y[2];
    MUST(gtape_call(api, prepared(owned(model), NULL, NULL, "x"), TENSORS(number(2)), y, 2));
    refused(gtape_apply(api, "Mul", NULL, &total, 1, y, 1), GTAPE_FAILED, "takes 2 inputs");
    gtape_tensor *w = trainable(number(0));
    for (int step = 0; step < 200; step++) {
        train(w, step);
    }
    *(double *)result = only_number(total) + only_number(owned(y[0])) + only_number(owned(y[1])) + only_number(w);
    api_close();
    return NULL;
}

TEST(separate_contexts_work_from_separate_threads) {
    pthread_t threads[4];
    double results[LENGTH(threads)];
    for (int i = 0; i < LENGTH(threads); i++) {
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work_alone, &results[i]), 0);
    }
    for (int i = 0; i < LENGTH(threads); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_double_eq_tol(results[i], 8e6 + 16 + 32 + 3, 1e-6);
    }
}

void api_context_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, api_open, api_close);
    add_test(tests, wrong_handles_are_refused);
    add_test(tests, closing_frees_all_that_is_left);
    add_test(tests, settings_set_the_limits);
    add_test(tests, tf32_is_off_until_it_is_set_and_stays_as_it_was_set);
    add_test(tests, the_callers_locale_is_left_as_it_was);
    add_test(tests, plans_for_ever_new_shapes_are_not_all_kept);
    add_test(tests, separate_contexts_work_from_separate_threads);
}

/* An engine keeps each graph that it builds, with its plans, until it is replaced. */
TEST(a_long_training_loop_reuses_its_plans_and_its_memory) {
    enum { STEPS = 100000, WARM_UP = 100, ALLOCATOR_SLACK = 32 << 10 };
    gtape_tensor *w = trainable(number(0));
    for (int step = 0; step < WARM_UP; step++) {
        train(w, step);
    }
    const uint64_t engine = ((const Object *)api->engine)->serial;
    const int plans = ((const Object *)api->engine)->kept.count;
    const int64_t living = api->living;
    const size_t bytes = mallinfo2().uordblks;
    for (int step = 0; step < STEPS; step++) {
        train(w, step);
    }
    ck_assert_uint_eq(((const Object *)api->engine)->serial, engine);
    ck_assert_int_eq(((const Object *)api->engine)->kept.count, plans);
    ck_assert_int_eq(api->living, living);
    ck_assert_uint_lt(mallinfo2().uordblks, bytes + ALLOCATOR_SLACK);
    expect(w, "3");
}

/* This suite is not run under the sanitizers, which have allocators of their own. */
void api_endurance_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, api_open, api_close);
    add_test(tests, a_long_training_loop_reuses_its_plans_and_its_memory);
}
