/* Finds the frame that each node lies in, for TensorFlow 1's control flow. frames.h describes the result. */
#include "tensorflow/read/frames.h"

#include "tensorflow/read/decode.h"

bool is_flow_op(const Pb__Node *node, const char *op) {
    return str_equal(node->op, "_SwitchN")
               ? str_equal(op, "Switch")
               : str_equal(node->op + (starts_with(node->op, "Ref") ? strlen("Ref") : 0), op);
}

Edge node_input(const TfModel *model, const Body *body, int node, size_t input) {
    return node >= 0 && input < body->nodes[node]->n_input ? body_edge(model, body, body->nodes[node]->input[input])
                                                           : (Edge){NO_NODE, 0};
}

Edge edge_source(const TfModel *model, const Body *body, Edge edge) {
    for (int hops = 0; hops < MAX_CALL_DEPTH && edge.node >= 0 && is_flow_op(body->nodes[edge.node], "Identity");
         hops++) {
        edge = node_input(model, body, edge.node, 0);
    }
    return edge;
}

ControlFrame *edge_frame(const Frames *frames, const Body *body, Edge edge) {
    if (edge.node < 0 || !frames->homes[edge.node]) {
        return (ControlFrame *)&frames->root;
    }
    ControlFrame *sides = frames->sides[edge.node];
    if (!sides || edge.output == CONTROL || !is_flow_op(body->nodes[edge.node], "Switch")) {
        return frames->homes[edge.node];
    }
    return &sides[min_i64(edge.output, sides->side_count - 1)];
}

int switch_output_count(const TfModel *model, const Pb__Node *node) {
    if (!str_equal(node->op, "_SwitchN")) {
        return 2;
    }
    const Pb__Attr *count = node_attr(node, "num_outs");
    if (!count || count->value_case != PB__ATTR__VALUE_I || count->i < 1 || count->i > MAX_OUTPUTS) {
        fail(model->base.arena, "the attribute 'num_outs' of node '%s' must be from 1 to %d", node->name, MAX_OUTPUTS);
    }
    return (int)count->i;
}

static ControlFrame *new_frame(const TfModel *model, FrameKind kind, ControlFrame *parent) {
    if (parent->depth == MAX_CALL_DEPTH) {
        fail(model->base.arena, "loops and branches are nested deeper than the limit of %d", MAX_CALL_DEPTH);
    }
    return CLONE(model->base.arena, ControlFrame, (&(ControlFrame){kind, parent, parent->depth + 1}));
}

static ControlFrame *loop_named(const TfModel *model, Frames *frames, ControlFrame *parent, const char *name) {
    ControlFrame *loop = hash_map_get(&frames->known, name);
    if (!loop) {
        loop = new_frame(model, FRAME_LOOP, parent);
        loop->name = name;
        hash_map_put(model->base.arena, &frames->known, name, loop);
    }
    return loop;
}

static ControlFrame *sides_of(const TfModel *model, Frames *frames, ControlFrame *parent, Edge predicate,
                              const Pb__Node *node) {
    const int count = switch_output_count(model, node);
    const intptr_t key[] = {0, (intptr_t)parent, predicate.node, predicate.output,
                            count}; /* the 0 keeps it apart from loops' names */
    ControlFrame *sides = hash_map_find(&frames->known, key, sizeof key);
    if (!sides) {
        ControlFrame *side = new_frame(model, FRAME_BRANCH, parent);
        side->predicate = predicate;
        side->sides = sides = NEW_ARRAY(model->base.arena, ControlFrame, count);
        side->side_count = count;
        side->is_indexed = str_equal(node->op, "_SwitchN");
        for (int i = 0; i < count; i++) {
            sides[i] = *side;
        }
        hash_map_store(model->base.arena, &frames->known, arena_copy(model->base.arena, key, sizeof key), sizeof key,
                       sides);
    }
    return sides;
}

/* Returns a node's frame. The frames of its inputs must be known. */
static ControlFrame *find_home(const TfModel *model, Frames *frames, const Body *body, int index) {
    const Pb__Node *node = body->nodes[index];
    ControlFrame *deepest = &frames->root;
    for (size_t i = 0; i < node->n_input; i++) {
        ControlFrame *frame = edge_frame(frames, body, node_input(model, body, index, i));
        deepest = frame->depth > deepest->depth ? frame : deepest;
    }
    if (is_flow_op(node, "Enter")) {
        return loop_named(model, frames, deepest, node_string(model->base.arena, node, "frame_name"));
    }
    if (is_flow_op(node, "Exit")) {
        return deepest->kind == FRAME_LOOP ? deepest->parent : deepest;
    }
    if (is_flow_op(node, "Switch")) {
        const Edge predicate = edge_source(model, body, node_input(model, body, index, 1));
        const bool ends_loop = predicate.node >= 0 && str_equal(body->nodes[predicate.node]->op, "LoopCond");
        frames->sides[index] = ends_loop ? NULL : sides_of(model, frames, deepest, predicate, node);
    } else if (is_flow_op(node, "Merge") && deepest->kind == FRAME_BRANCH) {
        frames->sides[index] = deepest->sides;
        return deepest->parent;
    }
    return deepest;
}

/* Finds every node's frame, by a depth-first walk that does not follow a loop's back edges. */
static void place_nodes(const TfModel *model, Frames *frames, const Body *body) {
    Arena *scratch = arena_child(model->base.arena);
    size_t *progress = NEW_ARRAY(scratch, size_t, body->node_count); /* 1 + the next input; 0 if unseen */
    VECTOR(int) path = {0};
    for (int start = 0; start < body->node_count; start++) {
        if (!progress[start]++) {
            PUSH(scratch, &path, start);
        }
        while (path.count > 0) {
            const int node = path.items[path.count - 1];
            if (progress[node] > body->nodes[node]->n_input) {
                frames->homes[node] = find_home(model, frames, body, node);
                path.count--;
                continue;
            }
            const int input = node_input(model, body, node, progress[node]++ - 1).node;
            if (input >= 0 && !progress[input] && !is_flow_op(body->nodes[input], "NextIteration")) {
                progress[input] = 1;
                PUSH(scratch, &path, input);
            }
        }
    }
    arena_free(scratch);
}

Frames *body_frames(const TfModel *model, Body *body) {
    if (body->frames) {
        return body->frames;
    }
    Frames *frames = NEW(model->base.arena, Frames);
    frames->homes = NEW_ARRAY(model->base.arena, ControlFrame *, body->node_count);
    frames->sides = NEW_ARRAY(model->base.arena, ControlFrame *, body->node_count);
    frames->positions = NEW_ARRAY(model->base.arena, int, body->node_count);
    bool has_flow = false;
    for (int i = 0; i < body->node_count; i++) {
        has_flow |= is_flow_op(body->nodes[i], "Switch");
    }
    if (has_flow) {
        place_nodes(model, frames, body);
    }
    for (int i = 0; i < body->node_count; i++) {
        ControlFrame *home = frames->homes[i] = has_flow ? frames->homes[i] : &frames->root;
        frames->positions[i] = home->nodes.count;
        PUSH(model->base.arena, &home->nodes, i);
    }
    body->frames = frames;
    return frames;
}
