/* Defines the context, and the frame around each public function that catches its failures. */
#ifndef GTAPE_API_CONTEXT_H
#define GTAPE_API_CONTEXT_H

/* Only the functions of gtape.h are exported, and all other symbols are hidden. */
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
    Arena *scratch; /* It is freed when the call in progress ends. */
    const Catalog *stock_catalog;
    struct SeededCatalog *seeded;
    struct Engine *engine;     /* It is NULL until something is computed. */
    struct Registry *registry; /* It is NULL until a rule is registered. */
    struct OpenTrace *trace;   /* The innermost trace that is open, or NULL. */
    gtape_tape *recording;     /* The first in a linked list of the tapes that are recording. */
    locale_t c_locale;
    locale_t callers_locale;
    uint64_t serials;
    int64_t living; /* The number of objects that are alive, by which tests find leaks. */
    uint64_t seed;
    uint64_t nonce_count; /* The number of operations since the seed was set. */
    DeviceChoice device;
    bool refuses_lost;
    int status;
    char given_warnings[MAX_MESSAGE]; /* The warnings that the caller was last given. */
};

void call_begin(gtape_context *context, jmp_buf *trap);
int call_end(gtape_context *context);

/* This is the whole body of a public function. It does what `attempt` does, without a struct for the arguments. The
 * library never calls back, so a failure passes through no frame of the caller's. */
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

/* These fail with GTAPE_MISUSE, and call the argument `what`, if a pointer is NULL or a count is negative. */
void require_pointer(gtape_context *context, const void *pointer, const char *what);
void require_array(gtape_context *context, const void *items, int64_t count, const char *what);

#endif
