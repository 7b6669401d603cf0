/* What the parts of the importer share. */
#ifndef GTAPE_TENSORFLOW_IMPORT_IMPORTER_H
#define GTAPE_TENSORFLOW_IMPORT_IMPORTER_H

#include "graph/flow.h"
#include "tensorflow/import/import.h"
#include "tensorflow/read/decode.h"
#include "tensorflow/read/frames.h"

typedef struct TensorArray {
    DType type;
    const Shape *element_shape;
    bool grows;
    Value size; /* only in TensorFlow 0.12, where the flow starts as a number that has nothing to do with the array */
} TensorArray;

typedef struct Reading Reading;

/* What an output of the model stands for: a value, or a handle, which exists only while importing. */
typedef struct TensorBinding {
    Value value;
    const Variable *variable;
    bool is_reference; /* the variable is read by whatever takes it as a tensor */
    /* An Identity of a reference shares the variable's memory, so its readers see later assignments too. */
    const Variable *shared;
    Value shared_value; /* what the variable held when `value` was made */
    Reading *reading;   /* through which the variable is read; NULL if directly */
    const TensorArray *array;
    const char *fault; /* of a tensor that needs an op which gtape lacks: what to tell whoever reads it */
} TensorBinding;

typedef VECTOR(TensorBinding) Bindings;

/* The assignments so far, latest first. */
typedef struct State {
    const Variable *variable;
    Value value;
    const struct State *earlier;
    const char *fault; /* in the place of a value, after an op that gtape lacks */
} State;

/* A graph that nodes are being built into. */
typedef struct BuildTarget {
    Graph *graph;
    const State *state;
    bool is_anonymous; /* its nodes are part of a gradient, not the user's */
} BuildTarget;

typedef struct FrameInstance FrameInstance;

/* An output of a node, as one instance has it. */
typedef struct Site {
    FrameInstance *instance;
    int node;
    int output;
} Site;

typedef VECTOR(Site) Sites;

typedef enum { UNSEEN, PENDING, BUILT, FAILED } BuildProgress;

typedef struct NodeState {
    BuildProgress progress;
    int round;   /* of asking its handler what it needs */
    Sites needs; /* to be built before it */
    int needs_met;
    bool may_fail;     /* nothing that was asked for is known to need its value */
    const char *fault; /* it was passed over, since it needs an op which gtape lacks */
    bool has_node;     /* its outputs are those of a node that was made for it */
    bool has_rule;     /* its handler has seen to any rule that was stored or configured */
    Bindings outputs;
    const struct Handler *handler; /* once it is begun */
    FrameInstance *callee;         /* of a call whose results are built only as they are asked for */
} NodeState;

/* One frame of one scope, built into one target. A loop's body has a new instance for each attempt at it. */
struct FrameInstance {
    Scope *scope;
    Frames *frames;
    ControlFrame *frame;
    BuildTarget *target;
    FrameInstance *outer;      /* around the frame, or where the function is called */
    const Bindings *arguments; /* NULL for a call, whose node has them */
    NodeState *entries;        /* by a node's position in the frame */
    bool has_returned;         /* then what is built late sees the variables as they were, */
    const State *state;        /* which is this */
};

struct TfImporter {
    Importer base;
    Arena *arena;
    const TfModel *model;
    ImportOptions options;
    FrameInstance *root;
    HashMap cuts;
    HashMap isolated; /* by Endpoint */
    Strings isolated_globs;
    HashMap own_values;    /* a TensorBinding by its Site */
    Value *initial_values; /* by variable */
    Sites pending;         /* the path from the tensor asked for down to the node in hand */
    Arena *path_arena;     /* holds that, and the needs of the nodes on it */
    int64_t node_count;
    int depth;          /* of the work that is done by recursion */
    bool has_warned;    /* of initializers */
    TfImporter *loader; /* has run the model's init op; NULL until a variable needs that */
    bool is_loader;
    bool has_vetted_init_op;
    bool lacks_op; /* that is why the latest failure came */
};

/* A node whose needs are met. */
typedef struct NodeImport {
    TfImporter *importer;
    FrameInstance *instance;
    int index;
    const Pb__Node *def;
    NodeState *entry;
    Graph *graph;
    Arena *arena;
} NodeImport;

typedef struct Handler {
    const char *op;
    void (*build)(const NodeImport *d);
    /* Adds to the entry's needs, and is asked again while it does. If NULL, the node needs all its inputs. */
    void (*plan)(const NodeImport *d);
    OpKind kind;
    bool is_in_catalog; /* and is handled here only in some forms */
    bool takes_faults;  /* an input with a fault matters only if something inside reads it */
} Handler;

extern const Handler call_handler, ordinary_handler, lacking_handler;
extern const Handler plain_handlers[], variable_handlers[], array_handlers[], function_handlers[], frame_handlers[];

/* NULL for an op that gtape lacks. */
const Handler *handler_for(const TfModel *model, const Pb__Node *def);

/* Fails on an op that touches files, the network or Python. */
void refuse_outside_op(TfImporter *im, const char *op);

/* The same for the ops of the model's init op, which may read files. */
void vet_init_op(TfImporter *im);

/* Fails as the op of a node is lacking, or as something else is that only a reader of the node would miss. */
_Noreturn void fail_for_op(TfImporter *im, Site site);
_Noreturn void fail_as_lacking(TfImporter *im, const char *message);

/* Builds a node that `may_fail`. If gtape lacks an op for that, the node and what it may change get a fault. */
void build_or_pass_over(const NodeImport *d);

/* An importer with no cuts, for what a loader does before anything is fed. */
TfImporter *loader_new(const TfImporter *im);

FrameInstance *instance_new(TfImporter *im, Scope *scope, ControlFrame *frame, BuildTarget *target,
                            FrameInstance *outer);
NodeState *entry_at(const FrameInstance *instance, int node);

static inline Endpoint endpoint_of(Site site) {
    return (Endpoint){site.instance->scope, site.node, site.output};
}

void set_origin_to_site(const TfImporter *im, Site site);

/* Where an input, or any tensor of the same body, is to be found from `instance`. */
Site site_of(const TfImporter *im, FrameInstance *instance, Edge edge);
Site site_named(const TfImporter *im, FrameInstance *instance, const char *name);

/* Counts one more level of recursion, and fails past the limit. The caller lowers `depth` again. */
void descend(TfImporter *im);

/* Builds whatever a site needs, and returns what it stands for; nothing for a CONTROL output. */
TensorBinding resolve(TfImporter *im, Site site);

/* What a site that is built stands for, which may be a fault. */
TensorBinding built_binding(TfImporter *im, Site site);

/* Like resolve, but an op that gtape lacks gives a binding with a fault. */
TensorBinding resolve_or_fault(TfImporter *im, Site site);

/* Fails if the binding has a fault. */
TensorBinding without_fault(TfImporter *im, TensorBinding binding);

/* Repeats the failure that an attempt ended in. */
_Noreturn void fail_again(const TfImporter *im);

/* Runs `work`. If that fails, the nodes that it left half built can be built again, and the result is false. */
bool import_attempt(TfImporter *im, void (*work)(void *argument), void *argument);

/* For handlers. */
void need(const NodeImport *d, Site site);
void need_inputs(const NodeImport *d, int first_count, bool with_control);
int input_count(const NodeImport *d);
TensorBinding input_binding(const NodeImport *d, int input);
Value input_value(const NodeImport *d, int input);
Attrs imported_attrs(const NodeImport *d);
/* The attributes of an ordinary node on its inputs, less those of a later TensorFlow that change nothing. */
Attrs known_attrs(const NodeImport *d, const Node *n);
/* Fails on an attribute of a node that is taken apart, unless gtape knows it or it changes nothing. */
void check_structural_attrs(const NodeImport *d);
/* The shape in a node's `_output_shapes`, or an unknown one. */
const Shape *noted_shape(Arena *arena, const Pb__Node *def, int output);
Attrs widened_attrs(Arena *arena, Attrs attrs);
void give(const NodeImport *d, TensorBinding binding);
/* Names a node after the draft, and gives its outputs. */
void give_node(const NodeImport *d, Node *n);
void give_identity(const NodeImport *d, TensorBinding binding);

/* What a type becomes under the option `widens`. */
DType fully_widened(DType type);

/* Such a node draws in its stored type at any precision, or another precision would see other numbers. */
bool draws_numbers(const Pb__Node *def);

/* The value that was put in a tensor's place, or NULL. */
Value cut_at(TfImporter *im, Endpoint tensor);
Value set_cut(TfImporter *im, Endpoint tensor, Value value);
void cut_signature_inputs(TfImporter *im);
const Origin *set_origin_to_tensor(const TfImporter *im, Endpoint tensor);

/* Whether an output of a built node must be parted from the value that its handler gave it. */
bool lacks_own_value(const TfImporter *im, Site site);

/* Parts it, once. */
TensorBinding with_own_value(TfImporter *im, Site site, TensorBinding binding);

Value reading_value(TfImporter *im, const State *state, Reading *reading);

/* Like binding_value, but of a reference that is singled out, what its readers saw. */
Value value_as_read(TfImporter *im, Site site, TensorBinding binding);

/* Variables. */
const State **state_of(FrameInstance *instance);
Value variable_value(TfImporter *im, const State *state, const Variable *variable);
/* The value that a variable has once the model is loaded, or what was fed in its place. */
Value initial_value(TfImporter *im, const Variable *variable);
void assign_variable(const TfImporter *im, const State **state, const Variable *variable, Value value);

/* Reads a reference, or a value that shares a variable's memory. Anything else stays as it is. */
TensorBinding settled(TfImporter *im, const State *state, TensorBinding binding);

/* The same, but any other handle is refused. */
Value binding_value(TfImporter *im, FrameInstance *instance, TensorBinding binding);

/* An empty list, for the elements that were last written to `list`. */
Value list_before(Graph *g, Value list);

/* Builds a function's results, and what it must run, on these arguments. Results may have faults. */
Bindings inline_function(TfImporter *im, FrameInstance *caller, int node, Body *body, const Bindings *arguments,
                         BuildTarget *target);
Body *function_named(const NodeImport *d, const char *name);

/* The rule that the configuration or the model puts in the place of a node's own; NULL if there is none. */
const Rule *rule_for_node(const NodeImport *d);
const Rule *rule_for_call(const NodeImport *d, const Body *callee, int result_count);

/* Whether a node is the IdentityN of a wrapper that TensorFlow puts around an op, with that op's own derivative.
 * `rule` is the function that the model stores for it, or NULL. */
bool is_stock_wrapper(const NodeImport *d, const Body *rule);

/* Whether the model puts another rule in the place of a node's own. */
bool stores_rule(const TfImporter *im, const Pb__Node *def);

/* That rule as a lost one, for a node that is taken apart. */
const Rule *dropped_rule(const TfImporter *im, const Pb__Node *def);

/* Whether an Identity with a rule lies between an edge of `scope` and its edge_source. */
bool passes_rule(const TfImporter *im, const Scope *scope, Edge edge);

#endif
