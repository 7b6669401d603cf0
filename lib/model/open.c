/* Tells what a file is by its content, and reads it. */
#include "io/file.h"
#include "model/model.h"
#include "model/wire.h"

#include <ctype.h>
#include <sys/stat.h>

static bool is_text(Bytes bytes) {
    for (size_t i = 0; i < bytes.size && i < 256; i++) {
        if (iscntrl(bytes.data[i]) && !isspace(bytes.data[i])) {
            return false;
        }
    }
    return true;
}

/* What a file is, if it is something that people take for a graph; else NULL. */
static const char *lookalike(Bytes bytes) {
    static const struct {
        size_t offset;
        const char *magic;
        const char *kind;
    } kinds[] = {
        {0, "version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the model itself"},
        {0, "\x89HDF", "an HDF5 file of Keras; export the model as a frozen graph"},
        {0, "PK\3\4", "a zip archive, such as a Keras or NumPy file; export the model as a frozen graph"},
        {0, "\x93NUMPY", "a NumPy array, not a model"},
        {4, "TFL3", "a TensorFlow Lite model; gtape needs the graph that it was converted from"},
        {0, "\x1F\x8B", "compressed with gzip; pipe it through `gzip -dc` to `-`"},
        {0, "\x08\x01\x12", "a SavedModel; gtape reads frozen graphs, so freeze it first"},
        {0, "\x08", "an ONNX model, not a TensorFlow graph"},
    };
    for (int i = 0; i < LENGTH(kinds); i++) {
        const size_t offset = kinds[i].offset;
        if (bytes.size > offset &&
            bytes_start_with((Bytes){bytes.data + offset, bytes.size - offset}, kinds[i].magic)) {
            return kinds[i].kind;
        }
    }
    if (!is_text(bytes)) {
        return NULL;
    }
    size_t first = 0;
    while (first + 1 < bytes.size && isspace(bytes.data[first])) {
        first++;
    }
    return bytes.data[first] == '<' ? "an HTML page; the download did not fetch the model itself"
                                    : "text; gtape reads graphs in protobuf's binary format";
}

static void index_nodes(Model *model) {
    for (int i = 0; i < model->node_count; i++) {
        const Pb__Node *node = model->nodes[i];
        if (!*node->name || !*node->op) {
            fail(model->arena, "%s is not a binary GraphDef: node %d has no name or no op", model->source, i);
        }
        if (table_get(&model->by_name, node->name)) {
            fail(model->arena, "%s has more than one node named '%s'", model->source, node->name);
        }
        table_put(model->arena, &model->by_name, node->name, &model->nodes[i]);
    }
}

Model *model_from_bytes(Arena *arena, const Catalog *catalog, Bytes bytes, const char *source) {
    if (bytes.size == 0) {
        fail(arena, "%s is empty", source);
    }
    if (lookalike(bytes)) {
        fail(arena, "%s is %s", source, lookalike(bytes));
    }
    const Pb__Graph *graph = wire_unpack(arena, &pb__graph__descriptor, bytes, source);
    if (graph->n_node == 0) {
        fail(arena, "%s has no nodes: it is an empty graph, or not a GraphDef", source);
    }
    Model *model = NEW(arena, Model);
    *model = (Model){
        arena, catalog, source, graph->node, (int)graph->n_node, graph->versions ? graph->versions->producer : 0};
    index_nodes(model);
    return model;
}

Model *model_open(Arena *arena, const Catalog *catalog, const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        fail(arena, "%s is a folder; gtape reads frozen graphs, so freeze a SavedModel first", path);
    }
    return model_from_bytes(arena, catalog, file_read(arena, path), file_display_name(path));
}
