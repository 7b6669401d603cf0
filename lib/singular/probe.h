/* Computes a program's derivatives again, in variants of its graph. Each is built and planned when first needed. */
#ifndef GTAPE_SINGULAR_PROBE_H
#define GTAPE_SINGULAR_PROBE_H

#include "runtime/hold.h"
#include "runtime/program.h"
#include "singular/variant.h"

typedef struct Prober {
    Arena *arena;
    Runtime *runtime;
    const Singularities *singularities;
    Values inputs;
    SingularSites sites; /* These are the sites that affect the order of the derivatives. */
    Values derivatives;
    Values witnesses; /* These are the targets, and then the lower derivatives. */
    int target_count;
    struct Instance *instances[2][2][FREEZINGS];
} Prober;

/* One run of a variant. */
typedef struct Probe {
    const Tensor *const *inputs;
    VariantChanges changes;
    bool only_counts;
    double step;
    int32_t line;
    Holds *holds; /* A run at a step of zero records what is frozen here, and the others read it. */
} Probe;

typedef struct Reading {
    const int64_t *counts;        /* There is one for each site. It is NULL if the run failed. */
    const Tensor *const *tensors; /* These are the derivatives, and if the sources move, then the witnesses. */
} Reading;

/* The reading lives in `arena`. A run at a step of zero must not fail, and another may have left the model's domain. */
Reading probe_run(Prober *prober, Arena *arena, Probe probe);

int frozen_decisions(Prober *prober, VariantChanges changes);

/* A tensor of floats or complex numbers, seen as a row of real numbers. It must not lie in a mapped file. */
int64_t real_count(const Tensor *tensor);
double real_at(const Tensor *tensor, int64_t index);
void set_real(Tensor *tensor, int64_t index, double number);

#endif
