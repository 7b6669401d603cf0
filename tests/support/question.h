/* An op case as TensorFlow is asked it: the op's name, its attributes and its inputs, and nothing that gtape built. */
#ifndef GTAPE_TESTS_QUESTION_H
#define GTAPE_TESTS_QUESTION_H

#include "tests/support/op_subject.h"

/* Returns a checksum of the attributes and inputs, which ties a stored answer to the question that it was given for. */
const char *question_checksum(const Subject *subject);

/* Writes every case, in float32 and in float64, into a folder for tests/tensorflow/answers/record.py to read. */
void write_questions(const char *folder);

#endif
