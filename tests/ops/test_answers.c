/* Keeps testdata/answers in step with the cases, and shows that the comparison with an answer can fail. With QUESTIONS
 * set, it writes the cases into that folder instead, which is how `make answers` learns of them. */
#include "ops/formula.h"
#include "tests/support/answer_trial.h"
#include "tests/support/question.h"

#include <stdlib.h>

TEST(the_questions_are_written) {
    write_questions(getenv("QUESTIONS"));
}

TEST(every_stored_answer_has_a_case) {
    for (const CaseTable *table = case_tables; table->name; table++) {
        Strings titles = {0};
        for (const OpCase *c = table->cases; c->op; c++) {
            PUSH(test_arena, &titles, case_title(c, TYPE_FLOAT32));
            PUSH(test_arena, &titles, case_title(c, TYPE_FLOAT64));
        }
        const Answers answers = read_answers(table);
        for (int i = 0; i < answers.count; i++) {
            ck_assert_msg(strings_contain(&titles, answers.items[i].title), "%s is no longer a case; " HOW_TO_RECORD,
                          answers.items[i].title);
        }
    }
}

typedef struct Comparison {
    Subject subject;
    Answers answers;
} Comparison;

static Comparison first_case_of(const char *op) {
    const OpCase *c = case_at(0, op);
    return (Comparison){op_subject(c, TYPE_FLOAT64), read_answers(table_of(c))};
}

static void compare(void *argument) {
    const Comparison *c = argument;
    check_against_answer(&c->subject, &c->answers);
}

TEST(a_case_without_an_answer_says_what_to_run) {
    Comparison c = first_case_of("L2Loss");
    c.subject.name = "L2Loss([9])";
    assert_fails(compare, &c, "has no stored answer; run `make answers");
}

TEST(a_case_whose_inputs_changed_says_what_to_run) {
    Comparison c = first_case_of("L2Loss");
    c.subject.inputs.items[0] = random_tensor(TYPE_FLOAT64, &c.subject.inputs.items[0]->shape, -1, 1, 99);
    assert_fails(compare, &c, "other inputs than its stored answer had; run `make answers");
}

/* This is Softmax, but for one element far past the first row of its sketch. */
static Values build_flawed_softmax(Graph *g, const Value *inputs, const void *recipe) {
    Tensor *flaw = tensor_new(test_arena, TYPE_FLOAT64, inputs[0]->shape);
    tensor_set(flaw, tensor_count(flaw) - 2, (Number){1e-9});
    Values outputs = {0};
    PUSH(test_arena, &outputs, add(g, APPLY(g, "Softmax", inputs[0]), graph_constant(g, flaw)));
    return outputs;
}

TEST(one_wrong_element_of_a_long_output_is_found) {
    Comparison c = first_case_of("Softmax");
    compare(&c);
    c.subject.build = build_flawed_softmax;
    assert_fails(compare, &c, "of its sketch, and TensorFlow has");
}

void answer_tests(TCase *tests) {
    if (getenv("QUESTIONS")) {
        add_test(tests, the_questions_are_written);
        return;
    }
    add_test(tests, every_stored_answer_has_a_case);
    add_test(tests, a_case_without_an_answer_says_what_to_run);
    add_test(tests, a_case_whose_inputs_changed_says_what_to_run);
    add_test(tests, one_wrong_element_of_a_long_output_is_found);
}
