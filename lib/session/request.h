/* A request says what to compute from a model. It is plain data, which the command fills in from its options.
 *
 * Lists of tensors and values are spelled as gtape(1) spells them. A field that is left zero takes its default. */
#ifndef GTAPE_SESSION_REQUEST_H
#define GTAPE_SESSION_REQUEST_H

#include "autodiff/tape.h"
#include "kernels/devices.h"
#include "runtime/program.h"

/* What the graph is built for. */
typedef enum {
    GOAL_VALUES, /* The graph will be run, and the feeds are its inputs. */
    GOAL_GRAPH,  /* The graph will be written to a file, and the feeds become its default values. */
    GOAL_EITHER, /* This becomes GOAL_GRAPH if the outputs need an input that is not fed, and otherwise GOAL_VALUES. */
    GOAL_CHECK,  /* Its gradients will be compared with finite differences, in float64. */
} Goal;

typedef enum {
    DERIVATIVE_NONE,       /* The results are the outputs themselves. */
    DERIVATIVE_GRADIENT,   /* For each source, the vector-Jacobian product with the upstream gradients. */
    DERIVATIVE_JVP,        /* For each output, the Jacobian-vector product with the tangents. */
    DERIVATIVE_HVP,        /* For each source, the Hessian-vector product with the tangents. */
    DERIVATIVE_JACOBIAN,   /* For each source, the whole Jacobian of the only output. */
    DERIVATIVE_HESSIAN,    /* For each source, its own block of the Hessian. */
    DERIVATIVE_INTEGRATED, /* For each source, its integrated gradients from a baseline. */
    DERIVATIVE_SMOOTHED,   /* For each source, its mean gradient under noise. */
} Derivative;

/* What becomes of a source that no gradient reaches. By default it is an error if the source was named in full, and its
 * gradient is zeros if a glob or a selector found it. */
typedef enum { UNCONNECTED_UNSET, UNCONNECTED_ERROR, UNCONNECTED_ZERO, UNCONNECTED_NONE } Unconnected;

/* What becomes of a custom gradient rule that was lost when the model was saved. By default it is an error in a check,
 * and elsewhere only if the forward ops show that the rule must have mattered. */
typedef enum { LOST_UNSET, LOST_WARN, LOST_ERROR } LostGradients;

/* Replaces the gradient rule of a node, or of every node of an op type. Exactly one of `op` and `graph` is set. */
typedef struct RuleSetting {
    const char *target; /* The name of the node or the op type. */
    const char *op;     /* The op whose rule is used instead. */
    const char *graph;  /* The path of a model that computes the gradient. */
    const char *place;  /* Where the setting is written, for messages. */
    bool is_in_batch;   /* Another model that is checked with this one has the target, so this one need not. */
} RuleSetting;

typedef VECTOR(RuleSetting) RuleSettings;

/* A session prints nothing, and tells its caller what happens through these callbacks. Any of them may be NULL. */
typedef struct Observer {
    void *context; /* It is passed to each callback. */
    /* Gives a line about a choice that was made for the user. Warnings go through `warn` instead. */
    void (*note)(void *context, const char *message);
    /* Says that computing begins. The arena is freed when it ends, so it can own a progress display. */
    void (*computing)(void *context, Arena *meanwhile);
    /* Says that work has begun on the `number`-th of `total` units. The unit is a string literal, such as "row". */
    void (*progress)(void *context, const char *unit, int64_t number, int64_t total);
    /* Says that the failure which follows is a result that is not finite, and not a fault in the request. */
    void (*not_finite)(void *context);
} Observer;

/* Keeps a device open from one session to the next, which must all choose the same device. Only `owner` is set at
 * first. The first session that computes opens the device, and so does one with another number of threads. */
typedef struct KeptDevice {
    Arena *owner; /* It outlives the sessions, and has their context. */
    Arena *arena;
    Device *device; /* It is NULL unless the device is open. */
    int threads;
} KeptDevice;

typedef struct Request {
    Goal goal;
    Derivative derivative;
    int order; /* A gradient is taken this many times, and at least once. */

    Strings definitions; /* Each is NAME = EXPRESSION. */
    Strings outputs;     /* Each is [KEY =] EXPRESSION. By default they are the model's own outputs. */
    Strings sources;     /* Names, globs, selectors and exclusions of what to differentiate by. */
    Strings held;        /* A list of the same kind, of tensors that are treated as constants. */

    /* Each item of these five is [NAME=]VALUE. */
    Strings feeds;
    Strings rows;     /* These tensors take the rows of a file, with one computation for each row. */
    Strings upstream; /* The gradients that arrive at the outputs, which are ones by default. */
    Strings tangents;
    Strings baselines;

    double noise;    /* This is the standard deviation of the noise on each source. */
    int64_t samples; /* An attribution takes this many points. */

    RuleSettings rules;
    Unconnected unconnected;
    LostGradients lost_gradients;
    bool widens;       /* Every float becomes float64. */
    bool is_ieee;      /* Zero times infinity is NaN in a gradient too, as IEEE 754 has it. */
    bool with_outputs; /* The outputs are computed along with the derivative, and named outputs/NAME. */
    DeviceChoice device;
    KeptDevice *kept_device; /* If it is NULL, the session opens a device of its own. */

    /* These shape a graph that is written to a file. TapeOptions and Export explain them. */
    Aggregation aggregation;
    bool gates;
    bool colocates;
    const char *scope;

    Observer observer;
    DumpHook dump; /* It gets the text of the graph and of each plan. A graph that is only written has no plans. */
} Request;

#endif
