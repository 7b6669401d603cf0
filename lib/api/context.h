/* A context, and the frame around each call that a caller makes. */
#ifndef GTAPE_API_CONTEXT_H
#define GTAPE_API_CONTEXT_H

/* All other symbols are hidden. */
#pragma GCC visibility push(default)
#include "gtape.h"
#pragma GCC visibility pop

#include "base/text.h"
#include "graph/graph.h"
#include "kernels/devices.h"

#include <locale.h>

struct gtape_context {
    Context core;
    Arena *root;
    Arena *scratch; /* of the call in progress */
    const Catalog *stock_catalog;
    struct Drawing *drawing;
    struct Engine *engine;     /* NULL until something is computed */
    struct Registry *registry; /* NULL until it has a rule */
    struct OpenTrace *trace;   /* the innermost that is open, or NULL */
    gtape_tape *recording;     /* a list */
    locale_t c_locale;
    locale_t callers_locale;
    uint64_t serials;
    int64_t living; /* objects */
    uint64_t seed;
    uint64_t draws; /* operations since the seed was set */
    DeviceChoice device;
    bool refuses_lost;
    int status;
    char told[MAX_MESSAGE]; /* the warnings that the caller was last given */
};

void call_begin(gtape_context *context, jmp_buf *trap);
int call_end(gtape_context *context);

/* The body of a public function. It is an `attempt` that needs no struct for its arguments. The library never calls
 * back, so a failure passes through no frame of the caller's. */
#define RETURN_STATUS_OF(context, work)   \
    do {                                  \
        jmp_buf trap;                     \
        if (!(context)) {                 \
            return GTAPE_MISUSE;          \
        }                                 \
        if (setjmp(trap) == 0) {          \
            call_begin(context, &trap);   \
            work;                         \
            (context)->status = GTAPE_OK; \
        }                                 \
        return call_end(context);         \
    } while (0)

/* Fails with the status GTAPE_MISUSE. */
#define MISUSE(context, ...) ((context)->status = GTAPE_MISUSE, fail((context)->root, __VA_ARGS__))

/* These name `what` if an argument is unsound. */
void require_pointer(gtape_context *context, const void *pointer, const char *what);
void require_array(gtape_context *context, const void *items, int64_t count, const char *what);

#endif
