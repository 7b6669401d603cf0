/* The graph verifier accepts a sound graph, and names each fault that is planted in it. */
#include "graph/flow.h"
#include "graph/verify.h"
#include "ops/formula.h"
#include "tests/support/harness.h"

typedef struct SampleGraph {
    Graph *graph;
    Value exp;
    Value identity;
    Value product; /* This is in the loop's body, and reads a captured value. */
    Node *loop;
    Node *branch;
} SampleGraph;

static SampleGraph sample_graph(void) {
    Graph *g = graph_new(test_arena, test_catalog);
    SampleGraph s = {g, APPLY(g, "Exp", graph_input(g, TYPE_FLOAT32, &SHAPE(3)))};
    s.identity = APPLY(g, "Identity", s.exp);
    Function condition = function_new(g);
    Function body = function_new(g);
    function_add_parameter(&condition, TYPE_FLOAT32, &SHAPE(3));
    function_add_result(&condition, scalar_of(condition.graph, TYPE_BOOL, 0));
    s.product = mul(body.graph, function_add_parameter(&body, TYPE_FLOAT32, &SHAPE(3)), s.exp);
    function_add_result(&body, s.product);
    s.loop = flow_add_loop(g, condition, body, (Values){&s.identity, 1, 1});
    Function branches[] = {function_new(g), function_new(g)};
    function_add_result(&branches[0], s.loop->y[0]);
    function_add_result(&branches[1], s.exp);
    s.branch = flow_add_branch(g, s.loop->y[1], branches, LENGTH(branches));
    return s;
}

typedef enum {
    WRONG_NODE_ID,
    WRONG_OWNER,
    READS_LATER_NODE,
    READS_OTHER_GRAPH,
    REPEATED_VALUE_ID,
    WRONG_OUTPUT_INDEX,
    WRONG_OUTPUT_TYPE,
    WRONG_OUTPUT_SHAPE,
    WRONG_KNOWN_VALUE,
    MISSING_INPUT,
    MISSING_OUTPUT,
    COMPOSITE_WITHOUT_INNER,
    COMPOSITE_OF_OTHER_SHAPE,
    CORE_WITH_INNER,
    LOOP_WITHOUT_FUNCTIONS,
    MISSING_PARAMETER,
    COMPUTED_PARAMETER,
    UNBOUND_CAPTURE,
    FOREIGN_RESULT,
    RESULT_WITHOUT_OUTPUT,
    CARRIED_TYPE_CHANGES,
    UNEVEN_BRANCHES,
    FLOAT_SELECTOR,
    GRAPH_FAULTS
} GraphFault;

/* Returns words that the verifier's message must have. */
static const char *plant_fault(const SampleGraph *s, GraphFault fault) {
    static const Shape other_shape = {1, {5}};
    Function *body = &s->loop->flow->functions[LOOP_BODY];
    switch (fault) {
    case WRONG_NODE_ID:
        s->exp->node->id = 7;
        return "node 1 (Exp): it has the id 7";
    case WRONG_OWNER:
        s->exp->node->graph = body->graph;
        return "node 1 (Exp): it belongs to another graph";
    case READS_LATER_NODE:
        s->exp->node->x[0] = s->identity;
        return "node 1 (Exp): input 0 is not an output of an earlier node";
    case READS_OTHER_GRAPH:
        s->product->node->x[1] = s->exp;
        return "node 3 (_Loop): function 1: node 2 (Mul): input 1 is not a value of this graph";
    case REPEATED_VALUE_ID:
        s->exp->id = 0;
        return "output 0 has the id 0, which is taken";
    case WRONG_OUTPUT_INDEX:
        s->exp->index = 1;
        return "output 0 does not point back";
    case WRONG_OUTPUT_TYPE:
        s->exp->type = TYPE_FLOAT64;
        return "node 1 (Exp): output 0 is float64, and must be float32";
    case WRONG_OUTPUT_SHAPE:
        s->exp->shape = &other_shape;
        return "node 1 (Exp): output 0 has the shape [5], which contradicts [3]";
    case WRONG_KNOWN_VALUE:
        s->exp->known = literal(TYPE_FLOAT32, "[1,2]");
        return "differs in type or shape from its known value";
    case MISSING_INPUT:
        s->product->node->x_count = 1;
        return "Mul takes 2 inputs, and has 1";
    case MISSING_OUTPUT:
        s->exp->node->y_count = 0;
        return "it has 0 outputs, and must have 1";
    case COMPOSITE_WITHOUT_INNER:
        s->identity->inner = NULL;
        return "node 2 (Identity): output 0 does not stand for an earlier value";
    case COMPOSITE_OF_OTHER_SHAPE:
        s->identity->shape = &other_shape;
        return "node 2 (Identity): output 0 has the shape [5]";
    case CORE_WITH_INNER:
        s->exp->inner = s->exp->node->x[0];
        return "but the node is not composite";
    case LOOP_WITHOUT_FUNCTIONS:
        s->loop->flow = NULL;
        return "loops and branches must have functions";
    case MISSING_PARAMETER:
        body->parameters.count--;
        return "function 1: it has 1 parameters for 2 inputs";
    case COMPUTED_PARAMETER:
        body->parameters.items[0] = s->product;
        return "parameter 0 is not a placeholder";
    case UNBOUND_CAPTURE:
        body->parameters.items[1] = NULL;
        return "capture 0 is not among the node's inputs";
    case FOREIGN_RESULT:
        body->results.items[0] = s->exp;
        return "result 0 is not a value of the function";
    case RESULT_WITHOUT_OUTPUT:
        function_add_result(body, s->product);
        return "node 3 (_Loop): it has 2 outputs, and must have 3";
    case CARRIED_TYPE_CHANGES:
        body->results.items[0] = cast(body->graph, s->product, TYPE_FLOAT64);
        return "the body's result 0 is float64, and must be float32";
    case UNEVEN_BRANCHES:
        s->branch->flow->functions[1].results.count = 0;
        return "node 4 (_Branch): function 1: it has 0 results for 1 outputs";
    case FLOAT_SELECTOR:
        s->branch->x[0] = s->exp;
        return "its selector must be a boolean or an integer";
    default:
        return NULL;
    }
}

static void verify(void *graph) {
    graph_verify(graph, "a test");
}

TEST(each_fault_is_found) {
    const SampleGraph s = sample_graph();
    verify(s.graph);
    assert_fails(verify, s.graph, plant_fault(&s, (GraphFault)round));
}

TEST(the_message_names_the_transformation_and_the_place) {
    const SampleGraph s = sample_graph();
    plant_fault(&s, WRONG_NODE_ID);
    assert_fails(verify, s.graph, "internal error: invalid graph after a test: node 1 (Exp): it has the id 7");
}

void graph_verify_tests(TCase *tests) {
    add_rounds(tests, each_fault_is_found, 0, GRAPH_FAULTS);
    add_test(tests, the_message_names_the_transformation_and_the_place);
}
