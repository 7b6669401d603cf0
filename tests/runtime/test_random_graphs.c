#include "tests/support/random_graph.h"

TEST(random_graphs_match_their_plain_plans) {
    const DType type = round % 2 ? TYPE_FLOAT32 : TYPE_FLOAT64;
    const Subject subject = random_subject(round, type);
    check_tuned_against_plain(&subject, type == TYPE_FLOAT32 ? 5e-5 : 1e-12);
}

TEST(random_graphs_match_differences_and_survive_emission) {
    const Subject subject = random_subject(round, TYPE_FLOAT64);
    check_against_differences(&subject);
    check_emitted_graph(&subject, round % 2 ? HIDE_RANKS : HIDE_SIZES, 1e-11);
}

TEST(random_graphs_give_the_same_under_memory_limits) {
    const Subject subject = random_subject(round, TYPE_FLOAT64);
    check_under_memory_limits(&subject, 1e-12);
}

TEST(random_graphs_give_the_same_in_blocks_of_rows) {
    const Subject subject = random_subject(round, TYPE_FLOAT64);
    check_batching(&subject, (BatchingDemands){1e-11, (Hiding)(round % 3), .needs_no_loop = true});
}

void random_graph_tests(TCase *tests) {
    add_rounds(tests, random_graphs_give_the_same_in_blocks_of_rows, 0, SMALL_GRAPHS);
    add_rounds(tests, random_graphs_match_their_plain_plans, 0, SMALL_GRAPHS + LARGE_GRAPHS);
    if (!tests_use_gpu()) {
        add_rounds(tests, random_graphs_give_the_same_under_memory_limits, 0, SMALL_GRAPHS + LARGE_GRAPHS);
        add_rounds(tests, random_graphs_match_differences_and_survive_emission, 0, SMALL_GRAPHS + LARGE_GRAPHS);
    }
}
