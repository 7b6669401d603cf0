#include "api/context.h"

#include "api/attributes.h"
#include "api/engine.h"
#include "api/seeding.h"
#include "kernels/cpu/cpu.h"
#include "ops/catalog.h"

#include <inttypes.h>
#include <stdlib.h>

/* Numbers are read with strtod, which under the caller's locale may take "0.2" for 0. */
void call_begin(gtape_context *context, jmp_buf *trap) {
    context->callers_locale = uselocale(context->c_locale);
    context->core.trap = trap;
    context->status = GTAPE_FAILED;
    context->scratch = arena_child(context->root);
}

int call_end(gtape_context *context) {
    arena_free(context->scratch);
    engine_tidy(context);
    context->scratch = NULL;
    context->core.trap = NULL;
    context->core.origin = NULL;
    context->core.iteration = 0;
    uselocale(context->callers_locale);
    return context->status;
}

void require_pointer(gtape_context *context, const void *pointer, const char *what) {
    if (!pointer) {
        MISUSE(context, "%s is NULL", what);
    }
}

void require_array(gtape_context *context, const void *items, int64_t count, const char *what) {
    if (count < 0) {
        MISUSE(context, "the size of %s is %" PRId64, what, count);
    }
    if (count > 0) {
        require_pointer(context, items, what);
    }
}

static void add_catalogs(void *argument) {
    gtape_context *context = argument;
    context->stock_catalog = catalog_new(context->root, cpu_plain_device(context->root));
    context->seeded = seeded_catalog_new(context->root, context->stock_catalog->folder);
}

gtape_context *gtape_open(void) {
    gtape_context *context = malloc(sizeof *context);
    if (!context) {
        return NULL;
    }
    *context = (gtape_context){context_default(), .c_locale = newlocale(LC_ALL_MASK, "C", NULL), .refuses_lost = true};
    context->root = arena_root(&context->core);
    if (!context->root || !context->c_locale || !attempt(&context->core, add_catalogs, context)) {
        gtape_close(context);
        return NULL;
    }
    return context;
}

void gtape_close(gtape_context *context) {
    if (!context) {
        return;
    }
    engine_discard(context);
    /* Otherwise each tape would walk this list while the others are being freed. */
    context->recording = NULL;
    arena_free(context->root);
    if (context->c_locale) {
        freelocale(context->c_locale);
    }
    free(context);
}

static void configure(gtape_context *context, const char *text) {
    Arena *arena = context->scratch;
    const Attrs given =
        options_read(arena, text, "threads seed memory_limit max_iterations lost_gradients device tf32");
    Settings settings = context->core.settings;
    settings.threads = (int)option_integer(arena, given, "threads", settings.threads, 1, MAX_THREADS);
    settings.memory_limit = option_integer(arena, given, "memory_limit", settings.memory_limit, 1, INT64_MAX);
    settings.is_limit_given |= attrs_find(given, "memory_limit") != NULL;
    settings.max_iterations = option_integer(arena, given, "max_iterations", settings.max_iterations, 1, INT32_MAX);
    settings.allows_tf32 = option_bool(arena, given, "tf32", settings.allows_tf32);
    const int64_t seed = option_integer(arena, given, "seed", -1, 0, INT64_MAX);
    const char *lost = option_string(arena, given, "lost_gradients");
    if (lost && !str_equal(lost, "warn") && !str_equal(lost, "error")) {
        fail(arena, "lost_gradients is '%s', and must be 'warn' or 'error'", lost);
    }
    const char *device = option_string(arena, given, "device");
    context->device = device ? device_named(arena, device, "device") : context->device;
    context->core.settings = settings;
    context->refuses_lost = lost ? str_equal(lost, "error") : context->refuses_lost;
    if (seed >= 0) {
        context->seed = (uint64_t)seed;
        context->nonce_count = 0;
    }
    if (given.count > (seed >= 0)) {
        engine_discard(context); /* Its plans were made for the old settings. */
    }
}

int gtape_configure(gtape_context *context, const char *settings) {
    RETURN_STATUS_OF(context, configure(context, settings));
}

const char *gtape_message(gtape_context *context) {
    return context ? context->core.message : "the context is NULL";
}

const char *gtape_warnings(gtape_context *context) {
    if (!context) {
        return "";
    }
    memcpy(context->given_warnings, context->core.warnings, strlen(context->core.warnings) + 1);
    context->core.warnings[0] = '\0';
    return context->given_warnings;
}
