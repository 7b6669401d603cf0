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
typedef struct Binding {
    Value value;
    const Variable *variable;
    bool is_reference; /* the variable is read by whatever takes it as a tensor */
    /* An Identity of a reference shares the variable's memory, so its readers see later assignments too. */
    const Variable *shared;
    Value shared_value; /* what the variable held when `value` was made */
    Reading *reading;   /* through which the variable is read; NULL if directly */
    const TensorArray *array;
    const char *fault; /* of a tensor that needs an op which gtape lacks: what to tell whoever reads it */
} Binding;

typedef VECTOR(Binding) Bindings;

/* The assignments so far, latest first. */
typedef struct State {
    const Variable *variable;
    Value value;
    const struct State *earlier;
    const char *fault; /* in the place of a value, after an op that gtape lacks */
} State;

/* A graph that nodes are being built into. */
typedef struct Target {
    Graph *graph;
    const State *state;
    bool is_anonymous; /* its nodes are part of a gradient, not the user's */
} Target;

typedef struct Instance Instance;

/* An output of a node, as one instance has it. */
typedef struct Site {
    Instance *instance;
    int node;
    int output;
} Site;

typedef VECTOR(Site) Sites;

typedef enum { UNSEEN, PENDING, BUILT, FAILED } Progress;

typedef struct Entry {
    Progress progress;
    int round;   /* of asking its handler what it needs */
    Sites needs; /* to be built before it */
    int needs_met;
    bool may_fail;     /* nothing that was asked for is known to need its value */
    const char *fault; /* it was passed over, since it needs an op which gtape lacks */
    bool has_node;     /* its outputs are those of a node that was made for it */
    bool has_rule;     /* its handler has seen to any rule that was stored or configured */
    Bindings outputs;
    const struct Handler *handler; /* once it is begun */
    Instance *callee;              /* of a call whose results are built only as they are asked for */
} Entry;

/* One frame of one scope, built into one target. A loop's body has a new instance for each attempt at it. */
struct Instance {
    Scope *scope;
    Frames *frames;
    Frame *frame;
    Target *target;
    Instance *outer;           /* around the frame, or where the function is called */
    const Bindings *arguments; /* NULL for a call, whose node has them */
    Entry *entries;            /* by a node's position in the frame */
    bool has_returned;         /* then what is built late sees the variables as they were, */
    const State *state;        /* which is this */
};

struct Importer {
    Arena *arena;
    const Model *model;
    ImportOptions options;
    Instance *root;
    HashMap cuts;
    HashMap isolated; /* by Endpoint */
    Strings isolated_globs;
    HashMap own_values;    /* a Binding by its Site */
    Value *initial_values; /* by variable */
    Sites pending;         /* the path from the tensor asked for down to the node in hand */
    Arena *path_arena;     /* holds that, and the needs of the nodes on it */
    ImportedTensors tensors;
    int64_t node_count;
    int depth;        /* of the work that is done by recursion */
    bool has_warned;  /* of initializers */
    Importer *loader; /* has run the model's init op; NULL until a variable needs that */
    bool is_loader;
    bool has_vetted_init_op;
    bool lacks_op; /* that is why the latest failure came */
};

/* A node whose needs are met. */
typedef struct NodeImport {
    Importer *importer;
    Instance *instance;
    int index;
    const Pb__Node *def;
    Entry *entry;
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
const Handler *handler_for(const Model *model, const Pb__Node *def);

/* Fails on an op that touches files, the network or Python. */
void refuse_outside_op(Importer *im, const char *op);

/* The same for the ops of the model's init op, which may read files. */
void vet_init_op(Importer *im);

/* Fails as the op of a node is lacking, or as something else is that only a reader of the node would miss. */
_Noreturn void fail_for_op(Importer *im, Site site);
_Noreturn void fail_as_lacking(Importer *im, const char *message);

/* Builds a node that `may_fail`. If gtape lacks an op for that, the node and what it may change get a fault. */
void build_or_pass_over(const NodeImport *d);

/* An importer with no cuts, for what a loader does before anything is fed. */
Importer *loader_new(const Importer *im);

Instance *instance_new(Importer *im, Scope *scope, Frame *frame, Target *target, Instance *outer);
Entry *entry_at(const Instance *instance, int node);

static inline Endpoint endpoint_of(Site site) {
    return (Endpoint){site.instance->scope, site.node, site.output};
}

void set_origin_to_site(const Importer *im, Site site);

/* Where an input, or any tensor of the same body, is to be found from `instance`. */
Site site_of(const Importer *im, Instance *instance, Edge edge);
Site site_named(const Importer *im, Instance *instance, const char *name);

/* Counts one more level of recursion, and fails past the limit. The caller lowers `depth` again. */
void descend(Importer *im);

/* Builds whatever a site needs, and returns what it stands for; nothing for a CONTROL output. */
Binding resolve(Importer *im, Site site);

/* What a site that is built stands for, which may be a fault. */
Binding built_binding(Importer *im, Site site);

/* Like resolve, but an op that gtape lacks gives a binding with a fault. */
Binding resolve_or_fault(Importer *im, Site site);

/* Fails if the binding has a fault. */
Binding without_fault(Importer *im, Binding binding);

/* Repeats the failure that an attempt ended in. */
_Noreturn void fail_again(const Importer *im);

/* Runs `work`. If that fails, the nodes that it left half built can be built again, and the result is false. */
bool import_attempt(Importer *im, void (*work)(void *argument), void *argument);

/* For handlers. */
void need(const NodeImport *d, Site site);
void need_inputs(const NodeImport *d, int first_count, bool with_control);
int input_count(const NodeImport *d);
Binding input_binding(const NodeImport *d, int input);
Value input_value(const NodeImport *d, int input);
Attrs imported_attrs(const NodeImport *d);
/* The attributes of an ordinary node on its inputs, less those of a later TensorFlow that change nothing. */
Attrs known_attrs(const NodeImport *d, const Node *n);
/* Fails on an attribute of a node that is taken apart, unless gtape knows it or it changes nothing. */
void check_structural_attrs(const NodeImport *d);
/* The shape in a node's `_output_shapes`, or an unknown one. */
const Shape *noted_shape(Arena *arena, const Pb__Node *def, int output);
Attrs widened_attrs(Arena *arena, Attrs attrs);
void give(const NodeImport *d, Binding binding);
/* Names a node after the draft, and gives its outputs. */
void give_node(const NodeImport *d, Node *n);
void give_identity(const NodeImport *d, Binding binding);

/* What a type becomes under the option `widens`. */
DType fully_widened(DType type);

/* Such a node draws in its stored type at any precision, or another precision would see other numbers. */
bool draws_numbers(const Pb__Node *def);

/* The value that was put in a tensor's place, or NULL. */
Value cut_at(Importer *im, Endpoint tensor);
Value set_cut(Importer *im, Endpoint tensor, Value value);
void cut_signature_inputs(Importer *im);
const Origin *set_origin_to_tensor(const Importer *im, Endpoint tensor);

/* Whether an output of a built node must be parted from the value that its handler gave it. */
bool lacks_own_value(const Importer *im, Site site);

/* Parts it, once. */
Binding with_own_value(Importer *im, Site site, Binding binding);

Value reading_value(Importer *im, const State *state, Reading *reading);

/* Like binding_value, but of a reference that is singled out, what its readers saw. */
Value value_as_read(Importer *im, Site site, Binding binding);

/* Variables. */
const State **state_of(Instance *instance);
Value variable_value(Importer *im, const State *state, const Variable *variable);
/* The value that a variable has once the model is loaded, or what was fed in its place. */
Value initial_value(Importer *im, const Variable *variable);
void assign_variable(const Importer *im, const State **state, const Variable *variable, Value value);

/* Reads a reference, or a value that shares a variable's memory. Anything else stays as it is. */
Binding settled(Importer *im, const State *state, Binding binding);

/* The same, but any other handle is refused. */
Value binding_value(Importer *im, Instance *instance, Binding binding);

/* An empty list, for the elements that were last written to `list`. */
Value list_before(Graph *g, Value list);

/* Builds a function's results, and what it must run, on these arguments. Results may have faults. */
Bindings inline_function(Importer *im, Instance *caller, int node, Body *body, const Bindings *arguments,
                         Target *target);
Body *function_named(const NodeImport *d, const char *name);

/* The rule that the configuration or the model puts in the place of a node's own; NULL if there is none. */
const Rule *rule_for_node(const NodeImport *d);
const Rule *rule_for_call(const NodeImport *d, const Body *callee, int result_count);

/* Whether a node is the IdentityN of a wrapper that TensorFlow puts around an op, with that op's own derivative.
 * `rule` is the function that the model stores for it, or NULL. */
bool is_stock_wrapper(const NodeImport *d, const Body *rule);

/* Whether the model puts another rule in the place of a node's own. */
bool stores_rule(const Importer *im, const Pb__Node *def);

/* That rule as a lost one, for a node that is taken apart. */
const Rule *dropped_rule(const Importer *im, const Pb__Node *def);

/* Whether an Identity with a rule lies between an edge of `scope` and its edge_source. */
bool passes_rule(const Importer *im, const Scope *scope, Edge edge);

#endif
