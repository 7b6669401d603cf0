/* A function is a routine together with the tensors that it captured. It comes from a trace or from a model. */
#ifndef GTAPE_API_FUNCTION_H
#define GTAPE_API_FUNCTION_H

#include "api/operation.h"

/* This stands before the name of each gradient that the function of a model gives. */
#define GRADIENT_PREFIX "gradients/"

struct gtape_function {
    Object object;
    Routine *routine; /* It takes the inputs and then the captures. */
    Handles inputs;   /* These are symbols, which have names, types and shapes but no values. */
    Handles outputs;  /* These are symbols too. An absent output has no type. */
    Handles captures;
    Handles variables; /* These are the captures that are variables. */
    /* A model's ops take the rules that are registered when it is called, and not when it is made. */
    bool is_model;
    int graphdef_version; /* This is the version of its model, if it has one. */
    int gradient_count;   /* In the function of a model, this many of the last outputs are gradients. */
};

/* Makes a function of a routine, which is built once to find the types and shapes of its outputs. */
gtape_function *function_handle_new(Routine *routine, Handles inputs, Handles captures,
                                    const char *const *output_names);

/* Appends the captures to a call's inputs, and returns the routine that takes them all. */
Routine *function_bind(const gtape_function *function, Handles *x);

#endif
