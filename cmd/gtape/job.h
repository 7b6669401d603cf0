/* What `grad`, `run` and `check` share: a model, cut at its feeds and built up to its outputs. */
#ifndef GTAPE_CMD_JOB_H
#define GTAPE_CMD_JOB_H

#include "check/evaluator.h"
#include "cmd/gtape/commands.h"
#include "io/npy.h"
#include "session/formats.h"

/* A tensor of the model, under the name that the user knows it by. */
typedef struct Choice {
    const char *key;
    TensorId tensor;
    Value value;
    bool is_named; /* typed in full, not found by a glob or a selector */
} Choice;

typedef VECTOR(Choice) Choices;

/* A tensor that takes the rows of a file in turn. */
typedef struct RowFeed {
    const char *name;
    TensorId tensor;
    NpyArray rows;
    Bytes mapping; /* of the file, if it is mapped */
    Value input;
    Tensor *row; /* the input's value */
} RowFeed;

/* A boolean input that has a default. */
typedef struct Flag {
    TensorId tensor;
    const Tensor *fallback;
    Value input; /* once the model is cut there */
} Flag;

typedef VECTOR(Flag) Flags;

typedef enum { JOB_RUNS, JOB_DIFFERENTIATES, JOB_EMITS, JOB_CHECKS } JobKind;

typedef struct Job {
    const Invocation *call;
    Arena *arena;
    const Model *model;
    Graph *graph;
    Importer *importer;
    JobKind kind;
    Values inputs;
    Tensors input_values;
    VECTOR(RowFeed) each;
    Flags flags; /* that are inputs, though nothing feeds them */
    Choices outputs;
} Job;

const Model *open_model(const Invocation *call, const char *path);

/* `sources` are the names that select_sources will be given. */
Job job_open(const Invocation *call, const Model *model, JobKind kind, const Strings *sources);

/* The same, with those of the flags that are not fed as inputs in the place of their defaults. */
Job job_open_with_flags(const Invocation *call, const Model *model, JobKind kind, const Strings *sources,
                        const Flags *flags);

Values values_of(Arena *arena, const Choices *choices);

/* For each value, whether the outputs read it. */
bool *job_reads(const Job *job, Values values);

/* A value that the computation takes as an input, or an emitted graph as a constant. */
Value job_given(Job *job, const Tensor *tensor);

/* The placeholders that some values read and no feed sets. */
Values job_unfed_inputs(const Job *job, Values readers);

/* For an output that is summed, as it is without --grad-ys. */
void warn_of_whole_softmax(const Job *job, const Choice *output);

/* The graph on its inputs so far, with a runtime of its own. */
Evaluator job_evaluator(const Job *job);

#endif
