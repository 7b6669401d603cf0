#include "cmd/gtape/config.h"

#include "cmd/gtape/notes.h"
#include "cmd/gtape/output.h"
#include "cmd/gtape/yaml.h"
#include "io/file.h"

#include <stdlib.h>

#define LOCAL_FILE "gtape.yaml"

static void read_rule(const Yaml *yaml, Options *options, const Setting *setting) {
    RuleSetting rule = {setting->key, yaml_text(setting->value), NULL, setting->place};
    if (!rule.op) {
        const SettingList parts = yaml_settings(yaml, setting->value, "a rule");
        const char *graph =
            parts.count == 1 && str_equal(parts.items->key, "graph") ? yaml_text(parts.items->value) : NULL;
        if (!graph) {
            fail(yaml->arena, "%s: the rule for '%s' must be an op's name, or {graph: FILE}", setting->place,
                 setting->key);
        }
        rule.graph = yaml_path_from(yaml, graph);
        protect_model(yaml->arena, options, rule.graph);
    }
    PUSH(yaml->arena, &options->rules, rule);
}

static void read_key(const Yaml *yaml, Options *options, const char *key, const Setting *setting) {
    options_configure(yaml->arena, options, key, yaml_is_null(setting->value) ? "" : yaml_text(setting->value),
                      setting->place);
}

static void read_tolerance(const Yaml *yaml, Options *options, const Setting *setting) {
    if (!str_equal(setting->key, "rtol") && !str_equal(setting->key, "atol")) {
        fail(yaml->arena, "%s: there is no key '%s' under check; the keys are rtol and atol", setting->place,
             setting->key);
    }
    read_key(yaml, options, formatted(yaml->arena, "check: %s", setting->key), setting);
}

static void read_document(const Yaml *yaml, Options *options, const yaml_node_t *root) {
    const SettingList settings = yaml_settings(yaml, root, "the configuration");
    for (const Setting *setting = settings.items; setting < settings.items + settings.count; setting++) {
        const bool are_rules = str_equal(setting->key, "gradients");
        if (!are_rules && !str_equal(setting->key, "check")) {
            read_key(yaml, options, setting->key, setting);
            continue;
        }
        const SettingList inner = yaml_settings(yaml, setting->value, setting->key);
        for (int i = 0; i < inner.count; i++) {
            (are_rules ? read_rule : read_tolerance)(yaml, options, &inner.items[i]);
        }
    }
}

void configure(Arena *arena, Options *options) {
    const char *path = options->config ? options->config : getenv("GTAPE_CONFIG");
    if (!options->config && (!path || !*path)) {
        path = file_exists(LOCAL_FILE) ? LOCAL_FILE : NULL;
        if (path) {
            note("using the configuration in ./" LOCAL_FILE);
        }
    }
    if (path) {
        protect_file(arena, options, path, "the configuration");
        Yaml yaml = yaml_open(arena, path);
        for (const yaml_node_t *root = NULL; (root = yaml_next(&yaml));) {
            read_document(&yaml, options, root);
        }
    }
    apply_settings(arena, options);
}

void apply_settings(Arena *arena, const Options *options) {
    Settings *settings = &arena_context(arena)->settings;
    settings->threads = options->threads ? (int)options->threads : settings->threads;
    settings->memory_limit = options->memory_limit ? options->memory_limit : settings->memory_limit;
    settings->is_limit_given |= options->memory_limit != 0;
    settings->max_iterations = options->max_iterations ? options->max_iterations : settings->max_iterations;
    settings->seed = (uint64_t)options->seed;
    settings->allows_tf32 = options->tf32;
}
