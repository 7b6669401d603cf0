/* Turns models, globs and suites into the list of checks. */
#include "cmd/gtape/check.h"
#include "cmd/gtape/output.h"
#include "cmd/gtape/yaml.h"
#include "io/file.h"
#include "io/paths.h"

typedef struct CheckListing {
    const Invocation *call;
    const Yaml *suite; /* The suite that is being read, or NULL for a model on the command line. */
    CheckTasks tasks;
} CheckListing;

/* Only the `pattern` that ends `path` is expanded, since the suite's folder before it may have any characters in its
 * name. */
static Strings matching_paths(Arena *arena, const char *path, const char *pattern, const char *place) {
    Strings paths = {0};
    if (!strpbrk(pattern, "*?[") || file_exists(path)) {
        PUSH(arena, &paths, path);
        return paths;
    }
    paths = paths_matching(arena, substring(arena, path, strlen(path) - strlen(pattern)), pattern);
    if (paths.count == 0) {
        fail(arena, "%s: no model matches %s", place, path);
    }
    return paths;
}

static void add_tasks(CheckListing *l, const Options *options, const char *pattern, const char *place) {
    Arena *arena = l->call->arena;
    const Strings paths = matching_paths(arena, l->suite ? yaml_path_from(l->suite, pattern) : pattern, pattern, place);
    parse_requirements(arena, &options->require, place);
    for (int i = 0; i < paths.count; i++) {
        protect_model(arena, options, paths.items[i]);
        PUSH(arena, &l->tasks, (CheckTask){paths.items[i], options});
    }
}

/* Spells a YAML value as the command line would have it, with lists in the syntax of JSON. */
static void spell(const Yaml *yaml, Text *text, const yaml_node_t *node, int depth) {
    if (yaml_text(node)) {
        text_print(text, "%s", yaml_text(node));
        return;
    }
    if (node->type != YAML_SEQUENCE_NODE || depth > MAX_RANK) {
        fail(yaml->arena, "%s: a value is missing, or is not a word, a number or a list", yaml_place(yaml, node));
    }
    if (text->size > MAX_SUITE_VALUE) {
        fail(yaml->arena, "%s: this value is too long for a suite; put it in a file", yaml_place(yaml, node));
    }
    const YamlNodes items = yaml_items(yaml, node);
    text_print(text, "[");
    for (int i = 0; i < items.count; i++) {
        text_print(text, "%s", i ? "," : "");
        spell(yaml, text, items.items[i], depth + 1);
    }
    text_print(text, "]");
}

static const char *spelled(const Yaml *yaml, const yaml_node_t *node) {
    Text text = {.arena = yaml->arena};
    spell(yaml, &text, node, 0);
    return text_string(&text);
}

/* A list gives an option several times, and a mapping gives it NAME=VALUE for each entry. */
static Strings option_values(const Yaml *yaml, const Setting *setting) {
    Strings values = {0};
    if (setting->value->type == YAML_MAPPING_NODE) {
        const SettingList entries = yaml_settings(yaml, setting->value, setting->key);
        for (const Setting *entry = entries.items; entry < entries.items + entries.count; entry++) {
            PUSH(yaml->arena, &values, formatted(yaml->arena, "%s=%s", entry->key, spelled(yaml, entry->value)));
        }
        return values;
    }
    const YamlNodes items = yaml_items(yaml, setting->value);
    for (int i = 0; i < items.count; i++) {
        PUSH(yaml->arena, &values, spelled(yaml, items.items[i]));
    }
    return values;
}

static bool names_file(const Yaml *yaml, const char *value) {
    /* A picture's name may be followed by a colon and a range. */
    const char *dot = strrchr(substring(yaml->arena, value, strcspn(value, ":")), '.');
    return dot ? choice_number("npy|npz|json|csv|tsv|txt|png|jpg|jpeg|gz|bmp|gif|webp|tif|tiff", dot + 1) : false;
}

/* Makes the paths in a list of [NAME=]VALUE relative to the suite's folder, unless the list comes from the command
 * line. */
static void start_from_suite(const Yaml *yaml, Strings *list, const Strings *inherited) {
    for (int i = 0; i < list->count && list->items != inherited->items; i++) {
        const char *item = list->items[i];
        const char *value = strchr(item, '=') ? strchr(item, '=') + 1 : item;
        if (names_file(yaml, value)) {
            list->items[i] = formatted(yaml->arena, "%.*s%s", (int)(value - item), item, yaml_path_from(yaml, value));
        }
    }
}

static void read_check(CheckListing *l, const yaml_node_t *node) {
    const Yaml *yaml = l->suite;
    const Options *inherited = l->call->options;
    const SettingList settings = yaml_settings(yaml, node, "a check");
    Options *options = CLONE(yaml->arena, Options, inherited);
    Strings models = {0};
    for (const Setting *setting = settings.items; setting < settings.items + settings.count; setting++) {
        const bool is_null = yaml_is_null(setting->value);
        const Strings values = is_null ? (Strings){0} : option_values(yaml, setting);
        if (str_equal(setting->key, "model")) {
            models = values;
        } else {
            options_set_for_check(yaml->arena, options, setting->key, is_null ? NULL : &values, setting->place);
        }
    }
    start_from_suite(yaml, &options->feeds, &inherited->feeds);
    start_from_suite(yaml, &options->claims, &inherited->claims);
    start_from_suite(yaml, &options->grad_ys, &inherited->grad_ys);
    if (options->checkpoint != inherited->checkpoint) {
        options->checkpoint = yaml_path_from(yaml, options->checkpoint);
    }
    if (models.count == 0) {
        fail(yaml->arena, "%s: this check has no model", yaml_place(yaml, node));
    }
    for (int i = 0; i < models.count; i++) {
        add_tasks(l, options, models.items[i], yaml_place(yaml, node));
    }
}

static void read_suite(CheckListing *l, const char *path) {
    protect_file(l->call->arena, l->call->options, path, "the suite");
    Yaml yaml = yaml_open(l->call->arena, path);
    const int before = l->tasks.count;
    l->suite = &yaml;
    for (const yaml_node_t *root = NULL; (root = yaml_next(&yaml));) {
        const SettingList settings = yaml_settings(&yaml, root, "a suite");
        for (const Setting *setting = settings.items; setting < settings.items + settings.count; setting++) {
            if (!str_equal(setting->key, "checks")) {
                fail(yaml.arena, "%s: there is no key '%s'; a suite has only checks", setting->place, setting->key);
            }
            const YamlNodes checks = yaml_items(&yaml, setting->value);
            for (int i = 0; i < checks.count; i++) {
                if (!yaml_is_null(checks.items[i])) {
                    read_check(l, checks.items[i]);
                }
            }
        }
    }
    l->suite = NULL;
    if (l->tasks.count == before) {
        fail(yaml.arena, "%s lists no checks", path);
    }
}

CheckTasks list_checks(const Invocation *call) {
    CheckListing listing = {call};
    for (int i = 0; i < call->options->operands.count; i++) {
        const char *operand = call->options->operands.items[i];
        if (has_extension(operand, "yaml") || has_extension(operand, "yml")) {
            read_suite(&listing, operand);
        } else {
            add_tasks(&listing, call->options, operand, "gtape check");
        }
    }
    return listing.tasks;
}
