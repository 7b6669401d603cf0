/* Writes a GraphDef in Graphviz's dot language, with a cluster for each function. */
#include "tensorflow/export/export.h"

/* The exporter has already replaced every character of a name that would need an escape. */
static void write_name(Sink *sink, const char *function, const char *name) {
    sink_print(sink, "\"%s%s%.*s\"", function, *function ? ":" : "", (int)strcspn(name, ":"), name);
}

static void write_nodes(Sink *sink, const char *function, Pb__Node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sink_puts(sink, "  ");
        write_name(sink, function, nodes[i]->name);
        sink_print(sink, " [label=\"%s\\n%s\"];\n", nodes[i]->name, nodes[i]->op);
        for (size_t j = 0; j < nodes[i]->n_input; j++) {
            const char *input = nodes[i]->input[j];
            sink_puts(sink, "  ");
            write_name(sink, function, input + (*input == '^'));
            sink_puts(sink, " -> ");
            write_name(sink, function, nodes[i]->name);
            sink_puts(sink, *input == '^' ? " [style=dashed];\n" : ";\n");
        }
    }
}

void export_write_dot(Sink *sink, const Pb__Graph *graph) {
    sink_puts(sink, "digraph backward {\n  node [shape=box];\n");
    write_nodes(sink, "", graph->node, graph->n_node);
    for (size_t i = 0; graph->library && i < graph->library->n_function; i++) {
        const Pb__Function *f = graph->library->function[i];
        sink_print(sink, "subgraph cluster_%zu {\n  label=\"%s\";\n", i, f->signature->name);
        write_nodes(sink, f->signature->name, f->node_def, f->n_node_def);
        sink_puts(sink, "}\n");
    }
    sink_puts(sink, "}\n");
}
