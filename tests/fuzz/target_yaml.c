/* YAML, as a configuration and as a suite. */
#include "cmd/gtape/check.h"
#include "cmd/gtape/config.h"
#include "tests/fuzz/guards.h"

static void read_configuration(void *arena) {
    Options options = options_parse(arena, FOR_CHECK, 2, (char *[]){"--config", "folder/file.yaml"});
    configure(arena, &options);
}

static void read_yaml(Arena *arena, Bytes input) {
    Context *context = arena_context(arena);
    const Settings settings = context->settings;
    offer_file(arena, "folder/file.yaml", input);
    const bool is_configuration = attempt(context, read_configuration, arena);
    context->settings = settings;
    if (!is_configuration) {
        const Options options = options_parse(arena, FOR_CHECK, 1, (char *[]){"folder/file.yaml"});
        list_checks(&(Invocation){.arena = arena, .options = &options});
    }
}

static void add_documents(Arena *arena, Inputs *seeds) {
    PUSH(arena, seeds,
         bytes_of("device: cuda:1\nthreads: 4\nmemory_limit: 8GiB\nmax_iterations: 10\nseed: -1\nprecision: float64\n"
                  "tf32: true\ncheck: {rtol: 1.0e-4, atol: 1.0e-7}\n---\n"
                  "gradients:\n  Round: Identity\n  layer: {graph: g.pb}\n"));
    PUSH(arena, seeds,
         bytes_of("checks:\n- &first\n  model: [a.pb, /b.pb]\n  wrt: [x, 'dense*/kernel']\n  of: y[:,1]\n"
                  "  feed: {x: [[1, 2], [3, 4]], p: 'cat.png:-1..1'}\n  require: [finite, numeric]\n"
                  "- <<: *first\n  order: 2\n  ieee: true\n  checkpoint: c\n  claim: x=g.npy\n  grad_ys: ones\n"));
}

const FuzzTarget yaml_target = {"yaml", read_yaml, add_documents};
