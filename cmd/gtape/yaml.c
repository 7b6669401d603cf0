#include "cmd/gtape/yaml.h"

#include "base/table.h"
#include "io/file.h"
#include "io/unicode.h"

static void close_parser(void *parser) {
    yaml_parser_delete(parser);
}

static void close_document(void *document) {
    yaml_document_delete(document);
}

Yaml yaml_open(Arena *arena, const char *path) {
    const Bytes text = as_utf8(arena, file_read(arena, path));
    yaml_parser_t *parser = NEW(arena, yaml_parser_t);
    if (!yaml_parser_initialize(parser)) {
        fail(arena, "out of memory");
    }
    arena_defer(arena, close_parser, parser);
    yaml_parser_set_input_string(parser, text.data, text.size);
    return (Yaml){arena, path, parser};
}

const yaml_node_t *yaml_next(Yaml *yaml) {
    yaml->document = NEW(yaml->arena, yaml_document_t);
    if (!yaml_parser_load(yaml->parser, yaml->document)) {
        fail(yaml->arena, "%s, line %zu: this is not YAML: %s", yaml->path, yaml->parser->problem_mark.line + 1,
             yaml->parser->problem ? yaml->parser->problem : "out of memory");
    }
    arena_defer(yaml->arena, close_document, yaml->document);
    return yaml_document_get_root_node(yaml->document);
}

const char *yaml_text(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE && node->data.scalar.length ? (const char *)node->data.scalar.value : NULL;
}

const char *yaml_place(const Yaml *yaml, const yaml_node_t *node) {
    return formatted(yaml->arena, "%s, line %zu", yaml->path, node->start_mark.line + 1);
}

const char *yaml_path_from(const Yaml *yaml, const char *path) {
    const char *slash = strrchr(yaml->path, '/');
    return formatted(yaml->arena, "%.*s%s", slash && *path != '/' ? (int)(slash + 1 - yaml->path) : 0, yaml->path,
                     path);
}

YamlNodes yaml_items(const Yaml *yaml, const yaml_node_t *node) {
    YamlNodes items = {0};
    if (node->type != YAML_SEQUENCE_NODE) {
        PUSH(yaml->arena, &items, node);
        return items;
    }
    for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++) {
        PUSH(yaml->arena, &items, yaml_document_get_node(yaml->document, *item));
    }
    return items;
}

static SettingList own_settings(const Yaml *yaml, const yaml_node_t *node, const char *what) {
    SettingList settings = {0};
    if (node->type == YAML_SCALAR_NODE && !yaml_text(node)) {
        return settings;
    }
    if (node->type != YAML_MAPPING_NODE) {
        fail(yaml->arena, "%s: %s must be lines of 'key: value'", yaml_place(yaml, node), what);
    }
    Table seen = {0};
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key_node = yaml_document_get_node(yaml->document, pair->key);
        const Setting setting = {yaml_text(key_node) ? yaml_text(key_node) : "",
                                 yaml_document_get_node(yaml->document, pair->value), yaml_place(yaml, key_node)};
        if (table_get(&seen, setting.key)) {
            fail(yaml->arena, "%s: the key '%s' is given twice", setting.place, setting.key);
        }
        table_put(yaml->arena, &seen, setting.key, setting.key);
        PUSH(yaml->arena, &settings, setting);
    }
    return settings;
}

/* `<<: *anchor` brings in the keys of other mappings, and the first to give a key wins. */
typedef struct Merging {
    SettingList settings;
    Table keys, mappings;
} Merging;

/* Each mapping is taken once, since one may merge itself. */
static void merge(const Yaml *yaml, const yaml_node_t *node, const char *what, Merging *m, int depth) {
    if (table_find(&m->mappings, &node->data.mapping, sizeof node->data.mapping)) {
        return;
    }
    if (depth > MAX_NESTING) {
        fail(yaml->arena, "%s: << is nested over %d deep", yaml_place(yaml, node), MAX_NESTING);
    }
    table_store(yaml->arena, &m->mappings, &node->data.mapping, sizeof node->data.mapping, node);
    const SettingList own = own_settings(yaml, node, what);
    YamlNodes merged = {0};
    for (const Setting *setting = own.items; setting < own.items + own.count; setting++) {
        if (same(setting->key, "<<")) {
            merged = yaml_items(yaml, setting->value);
        } else if (!table_get(&m->keys, setting->key)) {
            table_put(yaml->arena, &m->keys, setting->key, setting->key);
            PUSH(yaml->arena, &m->settings, *setting);
        }
    }
    for (int i = 0; i < merged.count; i++) {
        merge(yaml, merged.items[i], "what << merges", m, depth + 1);
    }
}

SettingList yaml_settings(const Yaml *yaml, const yaml_node_t *node, const char *what) {
    Merging merging = {0};
    merge(yaml, node, what, &merging, 0);
    return merging.settings;
}
