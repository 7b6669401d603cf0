/* YAML files, as mappings whose entries know their lines. */
#ifndef GTAPE_CMD_YAML_H
#define GTAPE_CMD_YAML_H

#include "base/text.h"

#include <yaml.h>

typedef struct Yaml {
    Arena *arena;
    const char *path;
    Bytes text;
    yaml_parser_t *parser;
    yaml_document_t *document;
    int64_t *visits_left; /* to nodes, which aliases multiply */
} Yaml;

Yaml yaml_open(Arena *arena, const char *path);

/* Moves to the next document, and returns its root; NULL at the end. */
const yaml_node_t *yaml_next(Yaml *yaml);

/* Nothing, ~ or null: a key with this value is as good as absent. */
bool yaml_is_null(const yaml_node_t *node);

/* NULL unless the node is a scalar with a value. YAML's .inf and .nan come without their dots. */
const char *yaml_text(const yaml_node_t *node);

/* "FILE, line N". */
const char *yaml_place(const Yaml *yaml, const yaml_node_t *node);

/* A path in the file starts from the file's folder. */
const char *yaml_path_from(const Yaml *yaml, const char *path);

typedef VECTOR(const yaml_node_t *) YamlNodes;

/* The items of a list, or else the node itself. */
YamlNodes yaml_items(const Yaml *yaml, const yaml_node_t *node);

/* One `key: value` of a mapping. */
typedef struct Setting {
    const char *key;
    const yaml_node_t *value;
    const char *place;
} Setting;

typedef VECTOR(Setting) SettingList;

/* An empty node is an empty mapping. Fails, naming `what`, on any other that is no mapping. */
SettingList yaml_settings(const Yaml *yaml, const yaml_node_t *node, const char *what);

#endif
