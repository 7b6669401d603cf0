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

static void read_mapping(Arena *arena, Options *options, yaml_document_t *document, const char *path) {
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!root || (root->type == YAML_SCALAR_NODE && !scalar_text(root))) {
        return;
    }
    if (root->type != YAML_MAPPING_NODE) {
        fail(arena, "%s, line %zu: the configuration must be lines of 'key: value'", path, root->start_mark.line + 1);
    }
    Table seen = {0};
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key_node = yaml_document_get_node(document, pair->key);
        const char *key = scalar_text(key_node) ? scalar_text(key_node) : "";
        const char *place = formatted(arena, "%s, line %zu", path, key_node->start_mark.line + 1);
        if (table_get(&seen, key)) {
            fail(arena, "%s: the key '%s' is given twice", place, key);
        }
        table_put(arena, &seen, key, key);
        options_configure(arena, options, key, scalar_text(yaml_document_get_node(document, pair->value)), place);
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
        read_mapping(arena, options, document, path);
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
    settings->seed = (uint64_t)options->seed;
}
