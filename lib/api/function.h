/* A caller's function: a routine, with the tensors that it captured. */
#ifndef GTAPE_API_FUNCTION_H
#define GTAPE_API_FUNCTION_H

#include "api/operation.h"

/* Before the name of each gradient that a model's function gives. */
#define GRADIENT_PREFIX "gradients/"

struct gtape_function {
    Object object;
    Routine *routine; /* takes the inputs, then the captures */
    Handles inputs;   /* these two are symbols, for their names, types and shapes */
    Handles outputs;  /* with no type where one is absent */
    Handles captures;
    Handles variables;    /* among the captures */
    bool is_model;        /* registered rules reach its ops when it is called, not when it is made */
    int graphdef_version; /* of its model */
    int gradient_count;   /* of a model's: how many of the last outputs are gradients */
};

/* Builds the routine once, to find its outputs. */
gtape_function *function_handle_new(Routine *routine, Handles inputs, Handles captures,
                                    const char *const *output_names);

/* Appends the captures to a call's inputs, and returns the routine that takes them all. */
Routine *function_bind(const gtape_function *function, Handles *x);

#endif
