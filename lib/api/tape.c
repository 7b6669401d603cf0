/* A caller's tape keeps the operations that depend on what it watches. gradient.c differentiates them. */
#include "api/tape.h"

#include "api/gradient.h"

typedef struct Recording {
    Object object;
    HashMap followed; /* It has the watched tensors, and those that were computed from them. */
    /* These are the conditions on those, and what was computed from conditions alone. They have no gradient, but a
     * safeguard must compute them again when it moves a source. */
    HashMap decided;
    Operations operations;
} Recording;

struct gtape_tape {
    Object object;
    int flags;
    Recording *recording; /* It is NULL once the tape is used up. */
    struct Watchlist *watchlist;
    uint64_t trace; /* The serial of the trace that it was last started in, or 0. */
    bool is_recording;
    gtape_tape *next; /* The next tape that is recording. */
};

/* This lists the watched variables, oldest first. It outlives the recording, so that they can be listed after a
 * gradient. */
typedef struct Watchlist {
    Object object;
    Handles variables;
} Watchlist;

static void halt(void *resource) {
    gtape_tape *tape = resource;
    gtape_tape **link = &tape->object.context->recording;
    while (*link && *link != tape) {
        link = &(*link)->next;
    }
    if (*link) {
        *link = tape->next;
    }
    tape->is_recording = false;
}

static void clear(gtape_tape *tape) {
    Recording *recording = NEW_OBJECT(tape->object.context, OBJECT_INNER, Recording);
    Watchlist *watchlist = NEW_OBJECT(tape->object.context, OBJECT_INNER, Watchlist);
    tape->recording = object_exchange(tape, tape->recording, recording);
    tape->watchlist = object_exchange(tape, tape->watchlist, watchlist);
}

static bool follows(const gtape_tape *tape, const gtape_tensor *tensor) {
    return object_map_get(&tape->recording->followed, tensor);
}

static void list_variable(Watchlist *list, gtape_tensor *variable) {
    PUSH(list->object.arena, &list->variables, object_keep(list, variable));
    gtape_tensor **place = &list->variables.items[list->variables.count - 1];
    for (; place > list->variables.items && place[-1]->object.serial > variable->object.serial; place--) {
        *place = place[-1];
    }
    *place = variable;
}

static void follow(gtape_tape *tape, gtape_tensor *tensor) {
    Recording *recording = tape->recording;
    if (!tensor || !type_in(tensor->value.type, TRAINABLE) || follows(tape, tensor)) {
        return;
    }
    if (tensor->is_variable) {
        list_variable(tape->watchlist, tensor);
    }
    object_map_put(recording->object.arena, &recording->followed, tensor, object_keep(recording, tensor));
}

void tapes_notice(gtape_context *context, gtape_tensor *variable) {
    for (gtape_tape *tape = context->recording; tape; tape = tape->next) {
        if (tape->trace == trace_serial(context) && tape->flags & GTAPE_WATCH_VARIABLES && variable->is_trainable) {
            follow(tape, variable);
        }
    }
}

static bool reads_any(const HashMap *tensors, const Operation *operation) {
    for (int i = 0; i < operation->x.count; i++) {
        if (object_map_get(tensors, operation->x.items[i])) {
            return true;
        }
    }
    return false;
}

static void record(gtape_tape *tape, Operation *operation) {
    Recording *recording = tape->recording;
    const bool reads_followed = reads_any(&recording->followed, operation);
    if (!reads_followed && !reads_any(&recording->decided, operation)) {
        return;
    }
    bool is_kept = false;
    for (int i = 0; i < operation->routine->output_count; i++) {
        gtape_tensor *y = operation->y[i];
        if (!y || !type_in(y->value.type, TRAINABLE | BOOLEANS)) {
            continue;
        }
        if (!is_kept) {
            PUSH(recording->object.arena, &recording->operations, object_keep(recording, operation));
            is_kept = true;
        }
        if (reads_followed && y->value.type != TYPE_BOOL) {
            follow(tape, y);
        } else {
            object_map_put(recording->object.arena, &recording->decided, y, y);
        }
    }
}

void tapes_record(gtape_context *context, Operation *operation) {
    for (gtape_tape *tape = context->recording; tape; tape = tape->next) {
        if (tape->trace == trace_serial(context)) {
            record(tape, operation);
        }
    }
}

void tapes_leave_trace(gtape_context *context) {
    for (gtape_tape *tape = context->recording; tape; tape = tape->next) {
        if (tape->trace == trace_serial(context)) {
            halt(tape);
        }
    }
}

static void make_tape(gtape_context *context, int flags, gtape_tape **place) {
    require_pointer(context, place, "the place for the tape");
    if (flags & ~(GTAPE_PERSISTENT | GTAPE_WATCH_VARIABLES)) {
        MISUSE(context, "a tape's flags are GTAPE_PERSISTENT and GTAPE_WATCH_VARIABLES, and these are %d", flags);
    }
    gtape_tape *tape = NEW_OBJECT(context, OBJECT_TAPE, gtape_tape);
    tape->flags = flags;
    tape->trace = trace_serial(context);
    tape->recording = object_keep(tape, NEW_OBJECT(context, OBJECT_INNER, Recording));
    tape->watchlist = object_keep(tape, NEW_OBJECT(context, OBJECT_INNER, Watchlist));
    arena_defer(tape->object.arena, halt, tape);
    *place = object_hold(tape);
}

int gtape_tape_new(gtape_context *context, int flags, gtape_tape **tape) {
    RETURN_STATUS_OF(context, make_tape(context, flags, tape));
}

static gtape_tape *checked(gtape_context *context, gtape_tape *tape) {
    require_handle(context, tape, OBJECT_TAPE, "the tape");
    return tape;
}

static void require_same_trace(gtape_context *context, const gtape_tape *tape) {
    if (tape->trace != trace_serial(context)) {
        MISUSE(context, "the tape was started %s; it serves only there until it is reset and started again",
               tape->trace ? "in a trace" : "outside this trace");
    }
}

static void require_unused(gtape_context *context, const gtape_tape *tape) {
    if (!tape->recording) {
        MISUSE(context, "the tape has given its gradient; start it again, or make it with GTAPE_PERSISTENT");
    }
}

static void start(gtape_context *context, gtape_tape *tape) {
    if (tape->is_recording) {
        MISUSE(context, "the tape is already recording");
    }
    if (!tape->recording) {
        clear(tape);
    } else if (tape->recording->operations.count > 0) {
        require_same_trace(context, tape);
    }
    tape->trace = trace_serial(context);
    tape->is_recording = true;
    tape->next = context->recording;
    context->recording = tape;
}

int gtape_tape_start(gtape_context *context, gtape_tape *tape) {
    RETURN_STATUS_OF(context, start(context, checked(context, tape)));
}

static void stop(gtape_context *context, gtape_tape *tape) {
    if (!tape->is_recording) {
        MISUSE(context, "the tape is not recording");
    }
    halt(tape);
}

int gtape_tape_stop(gtape_context *context, gtape_tape *tape) {
    RETURN_STATUS_OF(context, stop(context, checked(context, tape)));
}

int gtape_tape_reset(gtape_context *context, gtape_tape *tape) {
    RETURN_STATUS_OF(context, clear(checked(context, tape)));
}

static void warn_unless_trainable(const gtape_tensor *tensor, const char *what) {
    if (!type_in(tensor->value.type, TRAINABLE)) {
        warn(tensor->object.arena, "%s is %s, and only floats and complex numbers have gradients", what,
             type_name(tensor->value.type));
    }
}

static void watch(gtape_context *context, gtape_tape *tape, gtape_tensor *tensor) {
    require_unused(context, tape);
    require_operand(context, tensor, "the tensor");
    warn_unless_trainable(tensor, "a watched tensor");
    follow(tape, tensor);
}

int gtape_tape_watch(gtape_context *context, gtape_tape *tape, gtape_tensor *tensor) {
    RETURN_STATUS_OF(context, watch(context, checked(context, tape), tensor));
}

static void find_variable(gtape_context *context, const gtape_tape *tape, int index, gtape_tensor **variable) {
    const Handles *variables = &tape->watchlist->variables;
    require_pointer(context, variable, "the place for the variable");
    *variable = index >= 0 && index < variables->count ? object_hold(variables->items[index]) : NULL;
}

int gtape_tape_variable(gtape_context *context, gtape_tape *tape, int index, gtape_tensor **variable) {
    RETURN_STATUS_OF(context, find_variable(context, checked(context, tape), index, variable));
}

/* Returns the tensors, with NULL in place of each that the tape does not follow. */
static Handles followed_among(const gtape_tape *tape, gtape_tensor *const *tensors, int count, const char *what) {
    Handles followed = {0};
    add_operands(tape->object.context, &followed, tensors, count, what);
    for (int i = 0; i < count; i++) {
        warn_unless_trainable(tensors[i], what);
        followed.items[i] = follows(tape, tensors[i]) ? tensors[i] : NULL;
    }
    return followed;
}

static void differentiate(gtape_context *context, gtape_tape *tape, GradientKind kind, gtape_tensor *const *targets,
                          int target_count, gtape_tensor *const *sources, int source_count,
                          gtape_tensor *const *upstream, gtape_tensor **gradients) {
    require_unused(context, tape);
    require_same_trace(context, tape);
    GradientRequest request = {tape->recording->operations, .kind = kind};
    request.targets = followed_among(tape, targets, target_count, "a target");
    request.sources = followed_among(tape, sources, source_count, "a source");
    request.upstream = upstream_read(context, targets, upstream, target_count);
    require_array(context, gradients, source_count, kind == KIND_GRADIENT ? "gradients" : "matrices");
    hand_out(gradients, apply_gradient(context, &request), source_count);
    if (!(tape->flags & GTAPE_PERSISTENT)) {
        halt(tape);
        tape->recording = object_exchange(tape, tape->recording, NULL);
    }
}

int gtape_tape_gradient(gtape_context *context, gtape_tape *tape, gtape_tensor *const *targets, int target_count,
                        gtape_tensor *const *sources, int source_count, gtape_tensor *const *upstream,
                        gtape_tensor **gradients) {
    RETURN_STATUS_OF(context, differentiate(context, checked(context, tape), KIND_GRADIENT, targets, target_count,
                                            sources, source_count, upstream, gradients));
}

int gtape_tape_jacobian(gtape_context *context, gtape_tape *tape, gtape_tensor *target, gtape_tensor *const *sources,
                        int source_count, gtape_tensor **jacobians) {
    RETURN_STATUS_OF(context, differentiate(context, checked(context, tape), KIND_JACOBIAN, &target, 1, sources,
                                            source_count, NULL, jacobians));
}

int gtape_tape_hessian(gtape_context *context, gtape_tape *tape, gtape_tensor *target, gtape_tensor *const *sources,
                       int source_count, gtape_tensor **hessians) {
    RETURN_STATUS_OF(context, differentiate(context, checked(context, tape), KIND_HESSIAN, &target, 1, sources,
                                            source_count, NULL, hessians));
}
