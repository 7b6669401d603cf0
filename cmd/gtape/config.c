#include "cmd/gtape/config.h"

#include "base/table.h"
#include "cmd/gtape/commands.h"

#include <stdlib.h>
#include <yaml.h>

#define LOCAL_FILE "gtape.yaml"

static void close_parser(void *parser) {
    yaml_parser_delete(parser);
}

static void close_document(void *document) {
    yaml_document_delete(document);
}

static yaml_document_t *next_document(Arena *arena, yaml_parser_t *parser, const char *path) {
    yaml_document_t *document = NEW(arena, yaml_document_t);
    if (!yaml_parser_load(parser, document)) {
        fail(arena, "%s, line %zu: this is not YAML: %s", path, parser->problem_mark.line + 1,
             parser->problem ? parser->problem : "out of memory");
    }
    arena_defer(arena, close_document, document);
    return document;
}

/* NULL unless the node is a scalar with something in it. */
static const char *scalar_text(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE && node->data.scalar.length ? (const char *)node->data.scalar.value : NULL;
}

/* One `key: value` of a mapping. */
typedef struct Setting {
    const char *key;
    const yaml_node_t *value;
    const char *place;
} Setting;

typedef VECTOR(Setting) SettingList;

typedef struct Reader {
    Arena *arena;
    Options *options;
    yaml_document_t *document;
    const char *path;
} Reader;

/* An empty node is an empty mapping. */
static SettingList settings_in(const Reader *r, const yaml_node_t *node, const char *what) {
    SettingList settings = {0};
    if (node->type == YAML_SCALAR_NODE && !scalar_text(node)) {
        return settings;
    }
    if (node->type != YAML_MAPPING_NODE) {
        fail(r->arena, "%s, line %zu: %s must be lines of 'key: value'", r->path, node->start_mark.line + 1, what);
    }
    Table seen = {0};
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key_node = yaml_document_get_node(r->document, pair->key);
        const char *key = scalar_text(key_node) ? scalar_text(key_node) : "";
        const char *place = formatted(r->arena, "%s, line %zu", r->path, key_node->start_mark.line + 1);
        if (table_get(&seen, key)) {
            fail(r->arena, "%s: the key '%s' is given twice", place, key);
        }
        table_put(r->arena, &seen, key, key);
        PUSH(r->arena, &settings, (Setting){key, yaml_document_get_node(r->document, pair->value), place});
    }
    return settings;
}

/* A graph's path starts from the configuration's folder. */
static void read_rule(const Reader *r, const Setting *setting) {
    RuleSetting rule = {setting->key, scalar_text(setting->value), NULL, setting->place};
    if (!rule.op) {
        const SettingList parts = settings_in(r, setting->value, "a rule");
        const char *graph =
            parts.count == 1 && same(parts.items->key, "graph") ? scalar_text(parts.items->value) : NULL;
        const char *slash = strrchr(r->path, '/');
        if (!graph) {
            fail(r->arena, "%s: the rule for '%s' must be an op's name, or {graph: FILE}", setting->place,
                 setting->key);
        }
        rule.graph =
            formatted(r->arena, "%.*s%s", slash && *graph != '/' ? (int)(slash + 1 - r->path) : 0, r->path, graph);
    }
    PUSH(r->arena, &r->options->rules, rule);
}

/* These are for checking gradients, which no command here does; a file that has them is sound all the same. */
static void read_tolerance(const Reader *r, const Setting *setting) {
    const char *text = scalar_text(setting->value);
    char *end = NULL;
    if (!choice_number("rtol|atol", setting->key)) {
        fail(r->arena, "%s: there is no key '%s' under check; the keys are rtol and atol", setting->place,
             setting->key);
    }
    if (!text || !(strtod(text, &end) >= 0) || *end) {
        fail(r->arena, "%s: %s must be a number that is not negative", setting->place, setting->key);
    }
}

static void read_document(const Reader *r) {
    const SettingList settings = settings_in(r, yaml_document_get_root_node(r->document), "the configuration");
    for (const Setting *setting = settings.items; setting < settings.items + settings.count; setting++) {
        const bool are_rules = same(setting->key, "gradients");
        if (!are_rules && !same(setting->key, "check")) {
            options_configure(r->arena, r->options, setting->key, scalar_text(setting->value), setting->place);
            continue;
        }
        const SettingList inner = settings_in(r, setting->value, setting->key);
        for (int i = 0; i < inner.count; i++) {
            (are_rules ? read_rule : read_tolerance)(r, &inner.items[i]);
        }
    }
}

static void read_configuration(Arena *arena, Options *options, const char *path) {
    const Bytes text = file_read(arena, path);
    yaml_parser_t *parser = NEW(arena, yaml_parser_t);
    if (!yaml_parser_initialize(parser)) {
        fail(arena, "out of memory");
    }
    arena_defer(arena, close_parser, parser);
    yaml_parser_set_input_string(parser, text.data, text.size);
    for (yaml_document_t *document = NULL;
         yaml_document_get_root_node(document = next_document(arena, parser, path));) {
        read_document(&(Reader){arena, options, document, path});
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
        read_configuration(arena, options, path);
    }
    Settings *settings = &arena_context(arena)->settings;
    settings->threads = options->threads ? (int)options->threads : settings->threads;
    settings->memory_limit = options->memory_limit ? options->memory_limit : settings->memory_limit;
    settings->max_iterations = options->max_iterations ? options->max_iterations : settings->max_iterations;
    settings->seed = (uint64_t)options->seed;
}
