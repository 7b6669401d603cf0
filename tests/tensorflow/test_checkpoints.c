/* Checkpoints that are small, and describe something huge. */
#include "io/file.h"
#include "proto/checkpoint.pb-c.h"
#include "tensorflow/read/checkpoint.h"
#include "tensorflow/read/sstable.h"
#include "tests/support/harness.h"
#include "tests/support/scratch.h"
#include "tests/support/sstable_writer.h"

/* Each key but every `interval`th takes all its bytes from the one before. */
static Bytes table_of_long_keys(int interval) {
    enum { KEYS = 1000, KEY_BYTES = 4000 };
    const uint8_t *key = arena_array(test_arena, KEY_BYTES, 1);
    Text block = {.arena = test_arena};
    for (int i = 0; i < KEYS; i++) {
        const size_t shared = i % interval ? KEY_BYTES : 0;
        put_record(&block, shared, (Bytes){key, KEY_BYTES - shared}, KEY(""));
    }
    return table_of_block(test_arena, ended_block(&block), false);
}

static void read_keys_that_never_restart(void *unused) {
    sstable_read(test_arena, table_of_long_keys(INT32_MAX), "the table");
}

TEST(keys_grow_only_as_far_as_restarts_allow) {
    ck_assert_int_eq(sstable_read(test_arena, table_of_long_keys(16), "the table").count, 1000);
    assert_fails(read_keys_that_never_restart, NULL, "damaged");
}

static Checkpoint *checkpoint_of_one_value(int64_t size) {
    const ProtobufCMessageDescriptor *slices = &pb__saved_slices__descriptor;
    Text block = {.arena = test_arena};
    put_message(&block, KEY(""), slices,
                formatted(test_arena, "meta {tensor {name: 'w' shape {dim {size: %lld}} type: 1}}", (long long)size));
    put_message(&block, KEY("w"), slices, "data {name: 'w' data {float_val: 7}}");
    const Bytes table = table_of_block(test_arena, ended_block(&block), false);
    const char *path = scratch_file();
    Sink *sink = sink_open(test_arena, path);
    sink_write(sink, table.data, table.size);
    sink_commit(sink);
    return checkpoint_open(test_arena, path);
}

static void read_weights(void *checkpoint) {
    checkpoint_read(checkpoint, "w", "");
}

TEST(slices_hold_no_more_than_their_files) {
    assert_equals(checkpoint_read(checkpoint_of_one_value(1), "w", ""), "[7]");
    assert_fails(read_weights, checkpoint_of_one_value(100000), "hold more than the files");
}

void checkpoint_tests(TCase *tests) {
    add_test(tests, keys_grow_only_as_far_as_restarts_allow);
    add_test(tests, slices_hold_no_more_than_their_files);
}
