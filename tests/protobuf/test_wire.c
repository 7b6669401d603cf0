/* Protobuf's binary format, in the forms that a writer may choose among. */
#include "tensorflow/read/decode.h"
#include "tensorflow/read/dialect.h"
#include "tests/support/harness.h"

#define BYTES(text) ((Bytes){(const uint8_t *)(text), sizeof(text) - 1})

static void *unpacked(const ProtobufCMessageDescriptor *descriptor, Bytes bytes) {
    return tf_unpack(test_arena, descriptor, bytes, "the message");
}

static void unpack_tensor(void *bytes) {
    unpacked(&pb__tensor__descriptor, *(const Bytes *)bytes);
}

TEST(a_list_may_come_packed_and_unpacked_and_between_unknown_fields) {
    const Pb__Tensor *t =
        unpacked(&pb__tensor__descriptor, BYTES("\x38\x01"
                                                "\x3A\x0D\xAC\x02\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01\x04"
                                                "\x18\x07"
                                                "\x38\x05"
                                                "\x2D\x00\x00\x80\x3F"
                                                "\x2A\x08\x00\x00\x00\x40\x00\x00\x00\xBF"));
    assert_equals(&(Tensor){TYPE_INT32, SHAPE((int64_t)t->n_int_val), t->int_val}, "[1,300,-2,4,5]");
    assert_equals(&(Tensor){TYPE_FLOAT32, SHAPE((int64_t)t->n_float_val), t->float_val}, "[1,2,-0.5]");
}

TEST(a_message_that_comes_twice_is_merged_and_the_last_choice_wins) {
    const Pb__Attr *attr = unpacked(&pb__attr__descriptor, BYTES("\x18\x09"
                                                                 "\x3A\x04\x12\x02\x08\x02"
                                                                 "\x3A\x04\x12\x02\x08\x03"));
    ck_assert_int_eq(attr->value_case, PB__ATTR__VALUE_SHAPE);
    ck_assert_str_eq(shape_text(test_arena, decode_shape(test_arena, attr->shape)), "[2,3]");
}

TEST(an_attribute_that_is_repeated_counts_once) {
    const Pb__Node *node = unpacked(&pb__node__descriptor, BYTES("\x2A\x07\x0A\x01N\x12\x02\x18\x02"
                                                                 "\x2A\x07\x0A\x01N\x12\x02\x18\x03"
                                                                 "\x2A\x07\x0A\x01N\x12\x02\x18\x02"));
    const Attrs attrs = decode_attrs(test_arena, node);
    ck_assert_int_eq(attrs.count, 1);
    ck_assert_int_eq(attrs.items->items->integer, 2);
}

TEST(a_value_that_is_cut_short_or_of_the_wrong_kind_is_refused) {
    Bytes faults[] = {BYTES("\x2A\x05\x00\x00\x00\x40\x00"), BYTES("\x3A\x01\x80"), BYTES("\x10\x01"),
                      BYTES("\x0A\x01\x01"), BYTES("\x29\x00\x00\x00\x00\x00\x00\x00\x00")};
    for (int i = 0; i < LENGTH(faults); i++) {
        assert_fails(unpack_tensor, &faults[i], "damaged near byte");
    }
}

void wire_tests(TCase *tests) {
    add_test(tests, a_list_may_come_packed_and_unpacked_and_between_unknown_fields);
    add_test(tests, a_message_that_comes_twice_is_merged_and_the_last_choice_wins);
    add_test(tests, an_attribute_that_is_repeated_counts_once);
    add_test(tests, a_value_that_is_cut_short_or_of_the_wrong_kind_is_refused);
}
