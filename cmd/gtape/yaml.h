/* Reads YAML files with libyaml, as mappings whose entries know their line numbers. */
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
    int64_t *visits_left; /* It limits the visits to nodes, which aliases could multiply without end. */
} Yaml;

Yaml yaml_open(Arena *arena, const char *path);

/* Moves to the next document and returns its root, or returns NULL at the end of the file. */
const yaml_node_t *yaml_next(Yaml *yaml);

/* Tells whether a node is empty, ~ or null. A key with such a value counts as absent. */
bool yaml_is_null(const yaml_node_t *node);

/* Returns a scalar's text, or NULL if the node is null or not a scalar. YAML's .inf and .nan lose their dots. */
const char *yaml_text(const yaml_node_t *node);

/* Returns "FILE, line N", for messages. */
const char *yaml_place(const Yaml *yaml, const yaml_node_t *node);

/* Resolves a path that is written in the file, and so is relative to the file's folder. */
const char *yaml_path_from(const Yaml *yaml, const char *path);

typedef VECTOR(const yaml_node_t *) YamlNodes;

/* Returns the items of a list. Any other node counts as a list of one. */
YamlNodes yaml_items(const Yaml *yaml, const yaml_node_t *node);

/* This is one `key: value` of a mapping. */
typedef struct Setting {
    const char *key;
    const yaml_node_t *value;
    const char *place;
} Setting;

typedef VECTOR(Setting) SettingList;

/* Returns the entries of a mapping, with those that `<<` merges into it. An empty node has none. For any other node it
 * fails, and calls the node `what`. */
SettingList yaml_settings(const Yaml *yaml, const yaml_node_t *node, const char *what);

#endif
