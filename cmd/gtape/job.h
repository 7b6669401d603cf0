/* What `grad` and `run` share: a model, cut at its feeds and built up to its outputs. */
#ifndef GTAPE_CMD_JOB_H
#define GTAPE_CMD_JOB_H

#include "cmd/gtape/commands.h"
#include "import/import.h"

/* A tensor of the model, under the name that the user knows it by. */
typedef struct Choice {
    const char *key;
    Endpoint tensor;
    Value value;
    bool is_named; /* typed in full, not found by a glob or a selector */
} Choice;

typedef VECTOR(Choice) Choices;

typedef struct Job {
    const Invocation *call;
    Arena *arena;
    const Model *model;
    Graph *graph;
    Importer *importer;
    bool emits_graph;
    Values inputs;
    VECTOR(const Tensor *) input_values;
    Choices outputs;
} Job;

const Model *open_model(const Invocation *call);

Job job_open(const Invocation *call, const Model *model, bool emits_graph, bool floats_only);

Values values_of(Arena *arena, const Choices *choices);

/* For each value, whether the outputs read it. */
bool *job_reads(const Job *job, Values values);

/* A value that the computation takes as an input, or an emitted graph as a constant. */
Value job_given(Job *job, const Tensor *tensor);

/* A placeholder that the outputs read and no feed sets; NULL if there is none. */
const Node *job_unfed_input(const Job *job);

#endif
